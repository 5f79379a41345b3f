#include "fabric/msg/shared_receive.hpp"

#include "fabric/info/info_builder.hpp"
#include "fabric/msg/transfer_ops.hpp"
#include "fabric/options.hpp"

namespace ndverbs::fabric {
namespace {

// Completions go to the queue of the endpoint that a message came through, so a shared receive
// context needs no bind or enable. Both succeed, since other providers need them.
int bind_shared_receive(fid*, fid* object, std::uint64_t) {
  return object != nullptr && object->fclass == FI_CLASS_CQ ? 0 : -FI_EINVAL;
}

int control_shared_receive(fid*, int command, void*) {
  return command == FI_ENABLE ? 0 : -FI_ENOSYS;
}

core::SharedReceiveQueue open_shared_queue(Domain& domain, const fi_rx_attr& attributes) {
  const core::QueueSizes sizes = shared_receive_sizes(
      domain.adapter(), {.rx_depth = attributes.size, .rx_sge = attributes.iov_limit});
  return {domain.core(), domain.pd(), sizes.rx_depth, sizes.rx_sge};
}

}  // namespace

SharedReceive::SharedReceive(Domain& domain, const fi_rx_attr& attributes, void* context)
    : fid_ep{}, domain_(domain), queue_(open_shared_queue(domain, attributes)) {
  static constinit fi_ops base_ops =
      object_ops<SharedReceive>(bind_shared_receive, control_shared_receive);
  static constinit fi_ops_ep option_ops =
      endpoint_ops(FailWith<FI_ENOPROTOOPT>{}, FailWith<FI_ENOPROTOOPT>{});
  static constinit fi_ops_cm connection_ops{
      sizeof(fi_ops_cm), kUnsupported, kUnsupported, kUnsupported, kUnsupported,
      kUnsupported,      kUnsupported, kUnsupported, kUnsupported, kUnsupported};
  fid = {FI_CLASS_SRX_CTX, context, &base_ops};
  ops = &option_ops;
  cm = &connection_ops;
  fail_transfers<FI_ENOSYS>(*this);
  msg = shared_receive_ops();
}

}  // namespace ndverbs::fabric
