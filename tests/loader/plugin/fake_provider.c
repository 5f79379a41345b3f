/* A provider called NAME. It offers FI_EP_MSG and then FI_EP_RDM, and their fabric name is the
 * prov_name in its hints. */
#include <rdma/fabric.h>
#include <rdma/providers/fi_prov.h>

#define QUOTE(name) #name
#define TEXT_OF(name) QUOTE(name)

static int get_info(uint32_t version, const char* node, const char* service, uint64_t flags,
                    const struct fi_info* hints, struct fi_info** info) {
  struct fi_fabric_attr fabric = {.name = "no hint"};
  struct fi_ep_attr endpoint = {.type = FI_EP_MSG};
  struct fi_domain_attr domain = {0};
  struct fi_tx_attr tx = {0};
  struct fi_rx_attr rx = {0};
  const struct fi_info entry = {.tx_attr = &tx,
                                .rx_attr = &rx,
                                .ep_attr = &endpoint,
                                .domain_attr = &domain,
                                .fabric_attr = &fabric};
  (void)version, (void)service, (void)flags;
  if (node || (hints && hints->caps)) return -FI_ENODATA;
  if (hints && hints->fabric_attr->prov_name) fabric.name = hints->fabric_attr->prov_name;
  *info = fi_dupinfo(&entry);
  if (hints && hints->ep_attr && hints->ep_attr->type == FI_EP_MSG) return 0;
  endpoint.type = FI_EP_RDM;
  (*info)->next = fi_dupinfo(&entry);
  return 0;
}

static int open_fabric(struct fi_fabric_attr* attr, struct fid_fabric** fabric, void* context) {
  static struct fid_fabric only;
  (void)attr;
  only.fid.context = context;
  *fabric = &only;
  return 0;
}

/* NOLINTNEXTLINE(misc-use-internal-linkage): called from elsewhere. */
struct fi_provider* fi_prov_ini(void) {
  static struct fi_provider provider = {
      .version = VERSION, .name = TEXT_OF(NAME), .getinfo = get_info, .fabric = open_fabric};
#ifdef OLD_API
  provider.fi_version = FI_VERSION(1, 17);
#else
  provider.fi_version = fi_version();
#endif
  fi_param_define(&provider, "depth", FI_PARAM_INT, "Depth (default: %d)", 384);
  return &provider;
}
