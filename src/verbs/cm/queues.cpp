// librdmacm's calls that make an id's queues for it, and whole endpoints.
#include <rdma/rdma_verbs.h>

#include "verbs/cm/id.hpp"

namespace ndverbs::verbs {
namespace {

// Throws if one of our own exported calls failed. That call has logged the cause already.
void throw_if_failed(int result) {
  if (result != 0) throw core::Error(os::program_errno(), "");
}

ProtectionDomain& pd_for(CmId& id, ibv_pd* pd) {
  if (id.verbs == nullptr)
    fail(EINVAL, "the id has no device yet: resolve or bind an address first");
  auto& own_pd = ours<ProtectionDomain>(pd != nullptr ? pd : id.pd);
  if (own_pd.context != id.verbs)
    fail(EINVAL, "the protection domain must be of the id's own context, id->verbs");
  return own_pd;
}

// A queue that the program left out is made with a channel, and belongs to the id.
void supply_queue(CmId& id, ibv_cq*& wanted, std::uint32_t depth, ibv_cq*& own,
                  ibv_comp_channel*& channel) {
  if (wanted != nullptr) return;
  if (own == nullptr) {
    auto& context = ours<Context>(id.verbs);
    channel = new CompletionChannel(context);
    own = new CompletionQueue(context, static_cast<int>(std::max(depth, 1U)),
                              static_cast<rdma_cm_id*>(&id), channel);
  }
  wanted = own;
}

void destroy_supplied_queues(rdma_cm_id& id) noexcept {
  for (ibv_cq** queue : {&id.recv_cq, &id.send_cq}) {
    if (*queue != nullptr) ibv_destroy_cq(std::exchange(*queue, nullptr));
  }
  for (ibv_comp_channel** channel : {&id.recv_cq_channel, &id.send_cq_channel}) {
    if (*channel != nullptr) ibv_destroy_comp_channel(std::exchange(*channel, nullptr));
  }
}

void create_queue_pair(CmId& id, ibv_pd* pd, ibv_qp_init_attr& attributes,
                       const ibv_qp_init_attr_ex* extended = nullptr) {
  ibv_qp_init_attr full = attributes;
  try {
    std::unique_ptr<QueuePair> pair;  // Its destructor takes id_mutex.
    const os::Guard guard(id_mutex);
    if (id.qp != nullptr) fail(EINVAL, "the id has a queue pair already");
    ProtectionDomain& own_pd = pd_for(id, pd);
    if (full.srq == nullptr) full.srq = id.srq;
    supply_queue(id, full.recv_cq, full.cap.max_recv_wr, id.recv_cq, id.recv_cq_channel);
    supply_queue(id, full.send_cq, full.cap.max_send_wr, id.send_cq, id.send_cq_channel);
    pair = std::make_unique<QueuePair>(own_pd, full);
    if (extended != nullptr) pair->extend(*extended);
    id.attach(*pair);
    id.qp = pair.release();
  } catch (const std::exception&) {
    if (id.qp == nullptr) destroy_supplied_queues(id);
    throw;
  }
  attributes = full;
}

struct DestroyEndpoint {
  void operator()(rdma_cm_id* id) const noexcept { rdma_destroy_ep(id); }
};

using Endpoint = std::unique_ptr<CmId, DestroyEndpoint>;

Endpoint create_endpoint(const rdma_addrinfo& address, ibv_pd* pd, ibv_qp_init_attr* attributes) {
  Endpoint id(new CmId(nullptr, nullptr, static_cast<rdma_port_space>(address.ai_port_space)));
  if (attributes != nullptr) attributes->qp_type = static_cast<ibv_qp_type>(address.ai_qp_type);
  if ((address.ai_flags & RAI_PASSIVE) != 0) {
    throw_if_failed(rdma_bind_addr(id.get(), address.ai_src_addr));
    if (pd != nullptr) id->pd = pd;
    if (attributes != nullptr) id->queue_pair_template = *attributes;
  } else {
    throw_if_failed(rdma_resolve_addr(id.get(), address.ai_src_addr, address.ai_dst_addr, 0));
    throw_if_failed(rdma_resolve_route(id.get(), 0));
    if (attributes != nullptr) create_queue_pair(*id, pd, *attributes);
  }
  return id;
}

Endpoint next_request(CmId& listener) {
  if (!listener.is_synchronous() || !listener.is_listening()) {
    fail(EINVAL, "rdma_get_request needs a listening id that has no event channel");
  }
  rdma_cm_event* event = next_event(listener.channel);
  if (event->event != RDMA_CM_EVENT_CONNECT_REQUEST) {
    acknowledge(event);
    fail(ENODEV, "the listener's adapter has been removed");
  }
  Endpoint id(static_cast<CmId*>(event->id));
  id->event = event;
  if (auto attributes = listener.queue_pair_template)
    create_queue_pair(*id, listener.pd, *attributes);
  return id;
}

}  // namespace
}  // namespace ndverbs::verbs

using namespace ndverbs;
using namespace ndverbs::verbs;

int rdma_create_qp(rdma_cm_id* id, ibv_pd* pd, ibv_qp_init_attr* attributes) {
  return returning_minus_one(
      [&] { create_queue_pair(ours<CmId>(id), pd, core::required(attributes, "qp_init_attr")); });
}

int rdma_create_qp_ex(rdma_cm_id* id, ibv_qp_init_attr_ex* attributes) {
  return returning_minus_one([&] {
    ibv_qp_init_attr& plain = plain_part(core::required(attributes, "qp_init_attr"));
    const bool has_pd = (attributes->comp_mask & IBV_QP_INIT_ATTR_PD) != 0;
    create_queue_pair(ours<CmId>(id), has_pd ? attributes->pd : nullptr, plain, attributes);
  });
}

void rdma_destroy_qp(rdma_cm_id* id) {
  if (id->qp != nullptr) ibv_destroy_qp(id->qp);
  destroy_supplied_queues(*id);
}

int rdma_create_srq(rdma_cm_id* id, ibv_pd* pd, ibv_srq_init_attr* attributes) {
  return returning_minus_one([&] {
    auto& own = ours<CmId>(id);
    if (own.srq != nullptr) fail(EINVAL, "the id has a shared receive queue already");
    own.srq = new SharedReceiveQueue(pd_for(own, pd), core::required(attributes, "attr"));
  });
}

int rdma_create_srq_ex(rdma_cm_id* id, ibv_srq_init_attr_ex* attributes) {
  return returning_minus_one([&] {
    const std::uint32_t mask = core::required(attributes, "attr").comp_mask;
    if ((mask & IBV_SRQ_INIT_ATTR_TYPE) != 0 && attributes->srq_type != IBV_SRQT_BASIC) {
      unsupported("XRC or tag-matching queues", "use IBV_SRQT_BASIC");
    }
    ibv_srq_init_attr plain{attributes->srq_context, attributes->attr};
    throw_if_failed(
        rdma_create_srq(id, (mask & IBV_SRQ_INIT_ATTR_PD) != 0 ? attributes->pd : nullptr, &plain));
  });
}

void rdma_destroy_srq(rdma_cm_id* id) {
  if (id->srq != nullptr) ibv_destroy_srq(std::exchange(id->srq, nullptr));
}

int rdma_create_ep(rdma_cm_id** id, rdma_addrinfo* address, ibv_pd* pd,
                   ibv_qp_init_attr* attributes) {
  return returning_minus_one([&] {
    rdma_cm_id*& made = core::required(id, "id");
    made = create_endpoint(core::required(address, "res"), pd, attributes).release();
  });
}

void rdma_destroy_ep(rdma_cm_id* id) {
  rdma_destroy_qp(id);
  rdma_destroy_srq(id);
  rdma_destroy_id(id);
}

int rdma_get_request(rdma_cm_id* listener, rdma_cm_id** id) {
  return returning_minus_one([&] {
    rdma_cm_id*& got = core::required(id, "id");
    got = next_request(ours<CmId>(listener)).release();
  });
}
