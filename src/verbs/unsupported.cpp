#include "verbs/unsupported.hpp"

namespace ndverbs::verbs {
namespace {

struct MissingFeature {
  const char* what;
  const char* instead;
};

constexpr MissingFeature kLinkAddresses{"Ethernet addresses", "use ibv_create_ah"};
constexpr MissingFeature kMulticast{"multicast", "connect to each peer with rdma_connect"};
constexpr MissingFeature kEce{"enhanced connection establishment (ECE)",
                              "use rdma_connect, rdma_accept and rdma_reject without it"};
constexpr MissingFeature kImports{"objects shared between processes",
                                  "create them in each process"};
constexpr MissingFeature kOtherMemory{"device memory, dma-buf or null regions",
                                      "register ordinary memory with ibv_reg_mr"};
constexpr MissingFeature kReregistration{"way to change a region",
                                         "use ibv_dereg_mr and ibv_reg_mr"};
constexpr MissingFeature kOnDemand{"on-demand paging",
                                   "ibv_reg_mr has made the pages resident already"};
constexpr MissingFeature kMemoryWindows{"memory windows of verbs' kind",
                                        "register the range with ibv_reg_mr"};
constexpr MissingFeature kXrc{"XRC or tag matching", "use IBV_QPT_RC and ibv_create_srq"};
constexpr MissingFeature kSteering{"flow steering, work queues or flow counters",
                                   "receive on an IBV_QPT_RC with ibv_post_recv"};
constexpr MissingFeature kDomains{"thread or parent domains", "use ibv_alloc_pd"};
constexpr MissingFeature kTuning{"moderation or rate limit for one queue",
                                 "set it in the adapter's driver"};
constexpr MissingFeature kClock{"adapter clock", "use the system's clock"};

int unsupported_errno(const MissingFeature& missing) {
  return returning_errno([&] { unsupported(missing.what, missing.instead); });
}

std::nullptr_t unsupported_pointer(const MissingFeature& missing) {
  unsupported_errno(missing);
  return nullptr;
}

int unsupported_minus_one(const MissingFeature& missing) {
  unsupported_errno(missing);
  return -1;
}

template <const MissingFeature& Missing, class Result, class... Arguments>
void set_entry(Result (*&entry)(Arguments...)) noexcept {
  entry = [](Arguments...) -> Result {
    if constexpr (std::is_pointer_v<Result>) {
      return unsupported_pointer(Missing);
    } else {
      return unsupported_errno(Missing);
    }
  };
}

template <const MissingFeature& Missing, class... Entries>
void set_entries(Entries&... entries) noexcept {
  (set_entry<Missing>(entries), ...);
}

}  // namespace

// The calls on an object that cannot be created need no entry.
void set_unsupported(verbs_context& table) noexcept {
  table.sz = sizeof table;
  set_entries<kMemoryWindows>(table.context.ops.alloc_mw);
  set_entries<kOnDemand>(table.advise_mr);
  set_entries<kOtherMemory>(table.alloc_dm, table.reg_dm_mr, table.alloc_null_mr);
  set_entries<kXrc>(table.open_xrcd, table.open_qp, table.create_srq_ex, table.get_srq_num);
  set_entries<kSteering>(table.ibv_create_flow, table.create_flow_action_esp, table.create_wq,
                         table.create_rwq_ind_table, table.create_counters);
  set_entries<kDomains>(table.alloc_td, table.alloc_parent_domain);
  set_entries<kTuning>(table.modify_cq, table.modify_qp_rate_limit);
  set_entries<kClock>(table.query_rt_values);
  table.post_srq_ops = [](ibv_srq*, ibv_ops_wr* request, ibv_ops_wr** bad) {
    *bad = request;
    return unsupported_errno(kXrc);
  };
}

}  // namespace ndverbs::verbs

using namespace ndverbs::verbs;

// Linux gives a negative error number here.
int ibv_resolve_eth_l2_from_gid(ibv_context*, ibv_ah_attr*, std::uint8_t[ETHERNET_LL_SIZE],
                                std::uint16_t*) {
  return -unsupported_errno(kLinkAddresses);
}

int ibv_attach_mcast(ibv_qp*, const ibv_gid*, std::uint16_t) {
  return unsupported_errno(kMulticast);
}

int ibv_detach_mcast(ibv_qp*, const ibv_gid*, std::uint16_t) {
  return unsupported_errno(kMulticast);
}

int rdma_join_multicast(rdma_cm_id*, sockaddr*, void*) { return unsupported_minus_one(kMulticast); }

int rdma_join_multicast_ex(rdma_cm_id*, rdma_cm_join_mc_attr_ex*, void*) {
  return unsupported_minus_one(kMulticast);
}

int rdma_leave_multicast(rdma_cm_id*, sockaddr*) { return unsupported_minus_one(kMulticast); }

int ibv_set_ece(ibv_qp*, ibv_ece*) { return unsupported_errno(kEce); }

int ibv_query_ece(ibv_qp*, ibv_ece*) { return unsupported_errno(kEce); }

int rdma_set_local_ece(rdma_cm_id*, ibv_ece*) { return unsupported_minus_one(kEce); }

int rdma_get_remote_ece(rdma_cm_id*, ibv_ece*) { return unsupported_minus_one(kEce); }

int rdma_reject_ece(rdma_cm_id*, const void*, std::uint8_t) { return unsupported_minus_one(kEce); }

ibv_context* ibv_import_device(int) { return unsupported_pointer(kImports); }

ibv_pd* ibv_import_pd(ibv_context*, std::uint32_t) { return unsupported_pointer(kImports); }

ibv_mr* ibv_import_mr(ibv_pd*, std::uint32_t) { return unsupported_pointer(kImports); }

ibv_dm* ibv_import_dm(ibv_context*, std::uint32_t) { return unsupported_pointer(kImports); }

void ibv_unimport_pd(ibv_pd*) { unsupported_errno(kImports); }

void ibv_unimport_mr(ibv_mr*) { unsupported_errno(kImports); }

void ibv_unimport_dm(ibv_dm*) { unsupported_errno(kImports); }

ibv_mr* ibv_reg_dmabuf_mr(ibv_pd*, std::uint64_t, std::size_t, std::uint64_t, int, int) {
  return unsupported_pointer(kOtherMemory);
}

// This code tells the program that its region is as it was.
int ibv_rereg_mr(ibv_mr*, int, ibv_pd*, void*, std::size_t, int) {
  unsupported_errno(kReregistration);
  return IBV_REREG_MR_ERR_INPUT;
}
