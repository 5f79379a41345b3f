#include "fabric/fabric.hpp"

#include "fabric/domain.hpp"
#include "fabric/event_queue.hpp"
#include "fabric/msg/completion_queue.hpp"
#include "fabric/msg/connect_request.hpp"
#include "fabric/msg/passive_endpoint.hpp"
#include "fabric/rxm/completion_queue.hpp"
#include "fabric/rxm/counter.hpp"

namespace ndverbs::fabric {
namespace {

template <class... Queue>
int try_wait(fid_fabric*, fid** queues, int count) {
  for (fid* queue : std::span(queues, std::max(count, 0))) {
    int result = -FI_EINVAL;
    ((result = is_object<Queue>(*queue) ? object_of<Queue>(queue).try_wait() : result), ...);
    if (result != 0) return result;
  }
  return 0;
}

}  // namespace

Fabric::Fabric(void* context) : fid_fabric{} {
  static constinit fi_ops base_ops = object_ops<Fabric>();
  static constinit fi_ops_fabric fabric_ops{
      .size = sizeof(fi_ops_fabric),
      .domain = Call<&Fabric::open_domain>{},
      .passive_ep = Call<&Fabric::open_passive_endpoint>{},
      .eq_open = Call<&Fabric::open_event_queue>{},
      .wait_open = kUnsupported,
      .trywait = try_wait<CompletionQueue, EventQueue, rxm::CompletionQueue, rxm::Counter>,
      .domain2 = Call<&Fabric::open_domain_with_flags>{}};
  fid = {FI_CLASS_FABRIC, context, &base_ops};
  ops = &fabric_ops;
}

Fabric::~Fabric() { ConnectRequest::forget_all(*this); }

void Fabric::open_domain(fi_info* info, fid_domain** opened, void* context) {
  *opened = new Domain(*this, required(info, "info"), context);
}

int Fabric::open_domain_with_flags(fi_info* info, fid_domain** opened, std::uint64_t flags,
                                   void* context) {
  if (flags != 0) return -FI_EBADFLAGS;
  open_domain(info, opened, context);
  return 0;
}

void Fabric::open_passive_endpoint(fi_info* info, fid_pep** opened, void* context) {
  *opened = new PassiveEndpoint(*this, required(info, "info"), context);
}

void Fabric::open_event_queue(fi_eq_attr* attributes, fid_eq** opened, void* context) {
  *opened = new EventQueue(*this, required(attributes, "attr"), context);
}

}  // namespace ndverbs::fabric
