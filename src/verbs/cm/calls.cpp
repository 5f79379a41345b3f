// librdmacm's calls on an id.
#include <cstring>

#include "verbs/cm/id.hpp"

namespace ndverbs::verbs {
namespace {

template <class Body>
int locked_call(rdma_cm_id* id, Body body) {
  return returning_minus_one([&] {
    const os::Guard guard(id_mutex);
    body(ours<CmId>(id));
  });
}

// Runs a call that ends in an event, and on a synchronous id waits for that event.
template <class Body>
int completed_call(rdma_cm_id* id, Body body) {
  if (locked_call(id, body) != 0) return -1;
  return returning_minus_one([&] { ours<CmId>(id).complete(); });
}

void set_option(CmId& id, int level, int name, const void* value, std::size_t length) {
  const bool is_byte = name == RDMA_OPTION_ID_TOS || name == RDMA_OPTION_ID_ACK_TIMEOUT;
  if (level != RDMA_OPTION_ID ||
      (!is_byte && name != RDMA_OPTION_ID_REUSEADDR && name != RDMA_OPTION_ID_AFONLY)) {
    fail(ENOSYS, "option {} at level {} is not supported", name, level);
  }
  if (value == nullptr || length != (is_byte ? 1 : sizeof(int))) {
    fail(EINVAL, "option {} takes {}", name, is_byte ? "a uint8_t" : "an int");
  }
  if (name == RDMA_OPTION_ID_AFONLY) id.set_one_family(*static_cast<const int*>(value) != 0);
  if (name == RDMA_OPTION_ID_REUSEADDR) id.set_reuse_address(*static_cast<const int*>(value) != 0);
  const std::uint8_t byte = *static_cast<const std::uint8_t*>(value);
  if (name == RDMA_OPTION_ID_TOS) id.path_options.traffic_class = byte;
  if (name == RDMA_OPTION_ID_ACK_TIMEOUT) {
    if (byte > 31) fail(EINVAL, "the ACK timeout is {}; it is an exponent, from 0 to 31", byte);
    id.path_options.ack_timeout = byte;
  }
}

}  // namespace
}  // namespace ndverbs::verbs

using namespace ndverbs;
using namespace ndverbs::verbs;

int rdma_create_id(rdma_event_channel* channel, rdma_cm_id** id, void* context,
                   rdma_port_space space) {
  return returning_minus_one([&] {
    rdma_cm_id*& made = core::required(id, "id");
    made = new CmId(channel, context, space);
  });
}

int rdma_destroy_id(rdma_cm_id* id) {
  return destroying([&] { delete &ours<CmId>(id); }) == 0 ? 0 : -1;
}

int rdma_bind_addr(rdma_cm_id* id, sockaddr* address) {
  return locked_call(id, [&](CmId& own) { own.bind(address_of(address)); });
}

int rdma_listen(rdma_cm_id* id, int) {
  return locked_call(id, [](CmId& own) { own.listen(); });
}

int rdma_resolve_addr(rdma_cm_id* id, sockaddr* source, sockaddr* destination, int timeout_ms) {
  return completed_call(id, [&](CmId& own) {
    own.resolve_address(address_of(source), address_of(destination),
                        std::chrono::milliseconds(timeout_ms));
  });
}

int rdma_resolve_route(rdma_cm_id* id, int) {
  return completed_call(id, [](CmId& own) { own.resolve_route(); });
}

int rdma_connect(rdma_cm_id* id, rdma_conn_param* params) {
  return completed_call(id, [&](CmId& own) { own.connect(params); });
}

int rdma_accept(rdma_cm_id* id, rdma_conn_param* params) {
  const auto accept = [&](CmId& own) { own.accept(params); };
  // No event follows the answer to a datagram service's request.
  return id != nullptr && id->ps == RDMA_PS_UDP ? locked_call(id, accept)
                                                : completed_call(id, accept);
}

int rdma_init_qp_attr(rdma_cm_id* id, ibv_qp_attr* attributes, int* mask) {
  return locked_call(id, [&](const CmId& own) {
    core::required(mask, "qp_attr_mask") =
        own.init_attributes(core::required(attributes, "qp_attr"));
  });
}

int rdma_establish(rdma_cm_id* id) {
  return locked_call(id, [](const CmId& own) { own.establish(); });
}

int rdma_reject(rdma_cm_id* id, const void* data, std::uint8_t length) {
  return locked_call(id, [&](CmId& own) {
    own.reject({static_cast<const std::uint8_t*>(data), data != nullptr ? length : std::size_t{0}});
  });
}

int rdma_disconnect(rdma_cm_id* id) {
  if (os::threads_have_ended()) return 0;
  bool is_pending = false;
  if (locked_call(id, [&](CmId& own) { is_pending = own.disconnect(); }) != 0) return -1;
  // A synchronous id waits for DISCONNECTED only if that event is pending or queued, since an
  // earlier call may have taken it.
  auto& own = static_cast<CmId&>(*id);
  return returning_minus_one([&] {
    if (own.is_synchronous() && (is_pending || own.has_unread_event())) own.complete();
  });
}

int rdma_migrate_id(rdma_cm_id* id, rdma_event_channel* channel) {
  return returning_minus_one([&] { ours<CmId>(id).migrate(channel); });
}

int rdma_set_option(rdma_cm_id* id, int level, int name, void* value, std::size_t length) {
  return locked_call(id, [&](CmId& own) { set_option(own, level, name, value, length); });
}

// rdma_notify has nothing to do: the driver establishes a connection on its first message.
int rdma_notify(rdma_cm_id* id, ibv_event_type event) {
  return locked_call(id, [&](CmId&) {
    if (event != IBV_EVENT_COMM_EST) fail(EINVAL, "rdma_notify takes only IBV_EVENT_COMM_EST");
  });
}

__be16 rdma_get_src_port(rdma_cm_id* id) { return id->route.addr.src_sin.sin_port; }

__be16 rdma_get_dst_port(rdma_cm_id* id) { return id->route.addr.dst_sin.sin_port; }

ibv_context** rdma_get_devices(int* count) {
  if (count != nullptr) *count = 0;
  return returning_pointer([&] {
    const std::vector<Device*> devices = Device::present();
    if (devices.empty()) fail(ENODEV, "no address has an RDMA adapter");
    auto list = std::make_unique<ibv_context*[]>(devices.size() + 1);
    for (std::size_t index = 0; index < devices.size(); ++index)
      list[index] = &devices[index]->shared_context();
    if (count != nullptr) *count = static_cast<int>(devices.size());
    return list.release();
  });
}

void rdma_free_devices(ibv_context** list) { delete[] list; }
