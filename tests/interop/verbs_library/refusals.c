/* Makes each call that is always refused, on the address given, and checks its result and errno.
 * It writes "refusing" before each, so that a test can match the calls with the log's lines. */
#include <rdma/rdma_verbs.h>

#include "expect.h"

#define REFUSED(call, result) (announce(#call), EXPECT((call) == (result) && errno == EOPNOTSUPP))

static void announce(const char* call) {
  fprintf(stderr, "refusing %s\n", call);
  fflush(stderr);
  errno = 0;
}

static void on_a_context(struct ibv_context* context) {
  struct ibv_qp_init_attr_ex xrc_pair = {.comp_mask = IBV_QP_INIT_ATTR_XRCD};
  struct ibv_cq_init_attr_ex stamped = {.wc_flags = IBV_WC_EX_WITH_COMPLETION_TIMESTAMP};
  struct ibv_srq_init_attr_ex xrc = {.comp_mask = IBV_SRQ_INIT_ATTR_XRCD};
  REFUSED(ibv_create_qp_ex(context, &xrc_pair), NULL);
  REFUSED(ibv_create_srq_ex(context, &xrc), NULL);
  REFUSED(ibv_create_cq_ex(context, &stamped), NULL);
  REFUSED(ibv_open_xrcd(context, NULL), NULL);
  REFUSED(ibv_open_qp(context, NULL), NULL);
  REFUSED(ibv_alloc_dm(context, NULL), NULL);
  REFUSED(ibv_alloc_td(context, NULL), NULL);
  REFUSED(ibv_alloc_parent_domain(context, NULL), NULL);
  REFUSED(ibv_create_wq(context, NULL), NULL);
  REFUSED(ibv_create_rwq_ind_table(context, NULL), NULL);
  REFUSED(ibv_create_counters(context, NULL), NULL);
  REFUSED(ibv_create_flow_action_esp(context, NULL), NULL);
  REFUSED(ibv_query_rt_values_ex(context, NULL), EOPNOTSUPP);
  REFUSED(ibv_resolve_eth_l2_from_gid(context, NULL, NULL, NULL), -EOPNOTSUPP);
  REFUSED(ibv_import_device(0), NULL);
  REFUSED(ibv_import_pd(context, 0), NULL);
  REFUSED(ibv_import_dm(context, 0), NULL);
}

static void on_a_domain(struct ibv_pd* pd) {
  static char memory[64];
  struct ibv_mr* region = ibv_reg_mr(pd, memory, sizeof memory, IBV_ACCESS_LOCAL_WRITE);
  EXPECT(region != NULL);
  REFUSED(ibv_rereg_mr(region, IBV_REREG_MR_CHANGE_ACCESS, pd, NULL, 0, 0), IBV_REREG_MR_ERR_INPUT);
  EXPECT(ibv_dereg_mr(region) == 0);
  REFUSED(ibv_alloc_mw(pd, IBV_MW_TYPE_2), NULL);
  REFUSED(ibv_alloc_null_mr(pd), NULL);
  REFUSED(ibv_reg_dm_mr(pd, NULL, 0, 0, 0), NULL);
  REFUSED(ibv_reg_dmabuf_mr(pd, 0, 0, 0, 0, 0), NULL);
  REFUSED(ibv_import_mr(pd, 0), NULL);
  REFUSED(ibv_advise_mr(pd, IBV_ADVISE_MR_ADVICE_PREFETCH, 0, NULL, 0), EOPNOTSUPP);
}

static void on_queues(struct ibv_qp* qp) {
  struct ibv_ops_wr request = {0};
  struct ibv_ops_wr* bad = NULL;
  REFUSED(ibv_post_srq_ops(qp->srq, &request, &bad), EOPNOTSUPP);
  EXPECT(bad == &request);
  REFUSED(ibv_get_srq_num(qp->srq, NULL), EOPNOTSUPP);
  REFUSED(ibv_modify_cq(qp->send_cq, NULL), EOPNOTSUPP);
  REFUSED(ibv_modify_qp_rate_limit(qp, NULL), EOPNOTSUPP);
  REFUSED(ibv_create_flow(qp, NULL), NULL);
  REFUSED(ibv_attach_mcast(qp, NULL, 0), EOPNOTSUPP);
  REFUSED(ibv_detach_mcast(qp, NULL, 0), EOPNOTSUPP);
  REFUSED(ibv_set_ece(qp, NULL), EOPNOTSUPP);
  REFUSED(ibv_query_ece(qp, NULL), EOPNOTSUPP);
}

static void on_an_id(struct rdma_cm_id* id) {
  REFUSED(rdma_join_multicast(id, NULL, NULL), -1);
  REFUSED(rdma_join_multicast_ex(id, NULL, NULL), -1);
  REFUSED(rdma_leave_multicast(id, NULL), -1);
  REFUSED(rdma_set_local_ece(id, NULL), -1);
  REFUSED(rdma_get_remote_ece(id, NULL), -1);
  REFUSED(rdma_reject_ece(id, NULL, 0), -1);
}

int main(int count, char** arguments) {
  struct rdma_addrinfo* address = NULL;
  struct rdma_cm_id* id = NULL;
  struct ibv_srq_init_attr shared = {.attr = {.max_wr = 1, .max_sge = 1}};
  struct ibv_qp_init_attr pair = {.cap = {.max_send_wr = 1}, .qp_type = IBV_QPT_RC};
  EXPECT(count == 2 && rdma_getaddrinfo(arguments[1], "1", NULL, &address) == 0);
  EXPECT(rdma_create_ep(&id, address, NULL, NULL) == 0);
  EXPECT(rdma_create_srq(id, NULL, &shared) == 0);
  EXPECT(rdma_create_qp(id, NULL, &pair) == 0);

  on_a_context(id->verbs);
  on_a_domain(id->pd);
  on_queues(id->qp);
  on_an_id(id);

  /* The headers fall back to the plain call for this one. */
  struct ibv_device_attr_ex device;
  EXPECT(ibv_query_device_ex(id->verbs, NULL, &device) == 0 && device.orig_attr.max_qp_wr > 0);
  rdma_destroy_ep(id);
  rdma_freeaddrinfo(address);
  return 0;
}
