/* Options of the ndverbs provider, for fi_getopt and fi_setopt at level FI_OPT_ENDPOINT.
 * Every value is a size_t. */
#ifndef FI_EXT_NDVERBS_H
#define FI_EXT_NDVERBS_H

#include <rdma/fi_endpoint.h>

#define FI_NDVERBS_OPT_BASE (-(0x6e64 << 16))

enum {
  /* An endpoint's queue sizes. They can be set until fi_enable, which grants them all or fails
   * with -FI_ENOMEM. The two depths are libfabric's own FI_OPT_TX_SIZE and FI_OPT_RX_SIZE. */
  FI_OPT_NDVERBS_TX_IOV_LIMIT = FI_NDVERBS_OPT_BASE,
  FI_OPT_NDVERBS_RX_IOV_LIMIT = FI_NDVERBS_OPT_BASE + 1,
  /* The same as FI_OPT_INJECT_MSG_SIZE, for headers that are too old to have that. */
  FI_OPT_NDVERBS_INJECT_SIZE = FI_NDVERBS_OPT_BASE + 2,

  /* The adapter's maxima, read-only. Each can be had alone; an adapter may refuse them together. */
  FI_OPT_NDVERBS_MAX_TX_SIZE = FI_NDVERBS_OPT_BASE + 16,
  FI_OPT_NDVERBS_MAX_RX_SIZE = FI_NDVERBS_OPT_BASE + 17,
  FI_OPT_NDVERBS_MAX_TX_IOV_LIMIT = FI_NDVERBS_OPT_BASE + 18,
  FI_OPT_NDVERBS_MAX_RX_IOV_LIMIT = FI_NDVERBS_OPT_BASE + 19,
  FI_OPT_NDVERBS_MAX_INJECT_SIZE = FI_NDVERBS_OPT_BASE + 20
};

#endif
