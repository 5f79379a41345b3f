// fi_send, fi_recv and their variants.
#include "fabric/msg/transfer.hpp"
#include "fabric/msg/transfer_ops.hpp"

namespace ndverbs::fabric {
namespace {

constexpr auto kSend = core::Operation::kSend;
constexpr auto kSendWithData = core::Operation::kSendWithImmediate;

NDVERBS_INLINE ssize_t receive_on(Endpoint& endpoint, const Buffers& buffers,
                                  void* context) noexcept {
  DataPath& path = endpoint.path;
  return receive_into(buffers, path.sizes.rx_sge, path.max_length,
                      [&](const spi::Sge* entries, ULONG count) {
                        const core::DataGuard guard(path.queue_pair->receive_lock());
                        return path.queue_pair->receive(context, entries, count);
                      });
}

ssize_t receive_on(SharedReceive& shared, const Buffers& buffers, void* context) noexcept {
  Domain& domain = shared.domain();
  return receive_into(buffers, shared.core().sge(), domain.adapter().info().max_transfer_length,
                      [&](const spi::Sge* entries, ULONG count) {
                        return shared.core().receive(context, entries, count);
                      });
}

template <class Receiver>
NDVERBS_OUTLINE ssize_t receive_buffer(fid_ep* receiver, void* buffer, std::size_t length,
                                       void* descriptor, fi_addr_t, void* context) {
  const iovec vector{buffer, length};
  return receive_on(object_of<Receiver>(receiver), {&vector, &descriptor, 1}, context);
}

template <class Receiver>
ssize_t receive_vector(fid_ep* receiver, const iovec* vector, void** descriptors, std::size_t count,
                       fi_addr_t, void* context) {
  return receive_on(object_of<Receiver>(receiver), {vector, descriptors, count}, context);
}

template <class Receiver>
ssize_t receive_message(fid_ep* receiver, const fi_msg* message, std::uint64_t flags) {
  if ((flags & FI_MULTI_RECV) != 0) return -FI_EBADFLAGS;
  return receive_vector<Receiver>(receiver, message->msg_iov, message->desc, message->iov_count, 0,
                                  message->context);
}

constexpr auto kReceiveElsewhere = [](auto...) -> ssize_t {
  base::warn("this endpoint has a shared receive context: post receives there");
  return -FI_ENOSYS;
};

NDVERBS_OUTLINE ssize_t send_buffer(fid_ep* endpoint, const void* buffer, std::size_t length,
                                    void* descriptor, fi_addr_t, void* context) {
  DataPath& path = path_of(endpoint);
  const iovec vector{const_cast<void*>(buffer), length};
  return transmit<kSend>(path, {&vector, &descriptor, 1}, context, implied_flags(path));
}

ssize_t send_plain(fid_ep* endpoint, const void* buffer, std::size_t length, void* descriptor,
                   fi_addr_t to, void* context) {
  DataPath& path = path_of(endpoint);
  if (!lock_for_plain(path, length, descriptor))
    return send_buffer(endpoint, buffer, length, descriptor, to, context);
  return post_plain<kSend>(path, buffer, length, descriptor, context);
}

// The fast path of fi_recv, for a registered buffer.
ssize_t receive_plain(fid_ep* endpoint, void* buffer, std::size_t length, void* descriptor,
                      fi_addr_t from, void* context) {
  DataPath& path = path_of(endpoint);
  core::QueuePair& queue_pair = *path.queue_pair;
  if (length - 1 >= path.max_length || descriptor == nullptr ||
      !queue_pair.receive_lock().try_lock()) [[unlikely]] {
    return receive_buffer<Endpoint>(endpoint, buffer, length, descriptor, from, context);
  }
  const spi::Sge sge{buffer, static_cast<ULONG>(length), token_of(descriptor)};
  const HRESULT status = queue_pair.receive(context, &sge, 1);
  return unlock_after_post(queue_pair.receive_lock(), status);
}

ssize_t send_vector(fid_ep* endpoint, const iovec* vector, void** descriptors, std::size_t count,
                    fi_addr_t, void* context) {
  DataPath& path = path_of(endpoint);
  return transmit<kSend>(path, {vector, descriptors, count}, context, implied_flags(path));
}

ssize_t send_message(fid_ep* endpoint, const fi_msg* message, std::uint64_t flags) {
  DataPath& path = path_of(endpoint);
  const Buffers buffers{message->msg_iov, message->desc, message->iov_count};
  flags = given_flags(path, flags);
  if ((flags & FI_REMOTE_CQ_DATA) == 0)
    return transmit<kSend>(path, buffers, message->context, flags);
  return transmit<kSendWithData>(path, buffers, message->context, flags, {.data = message->data});
}

ssize_t inject_buffer(fid_ep* endpoint, const void* buffer, std::size_t length, fi_addr_t) {
  const iovec vector{const_cast<void*>(buffer), length};
  return transmit<kSend>(path_of(endpoint), {&vector, nullptr, 1}, nullptr, FI_INJECT);
}

ssize_t send_with_data(fid_ep* endpoint, const void* buffer, std::size_t length, void* descriptor,
                       std::uint64_t data, fi_addr_t, void* context) {
  DataPath& path = path_of(endpoint);
  const iovec vector{const_cast<void*>(buffer), length};
  return transmit<kSendWithData>(path, {&vector, &descriptor, 1}, context, implied_flags(path),
                                 {.data = data});
}

ssize_t inject_with_data(fid_ep* endpoint, const void* buffer, std::size_t length,
                         std::uint64_t data, fi_addr_t) {
  const iovec vector{const_cast<void*>(buffer), length};
  return transmit<kSendWithData>(path_of(endpoint), {&vector, nullptr, 1}, nullptr, FI_INJECT,
                                 {.data = data});
}

constexpr fi_ops_msg with_sends(decltype(fi_ops_msg::recv) buffer,
                                decltype(fi_ops_msg::recvv) vector,
                                decltype(fi_ops_msg::recvmsg) message) {
  return {.size = sizeof(fi_ops_msg),
          .recv = buffer,
          .recvv = vector,
          .recvmsg = message,
          .send = send_plain,
          .sendv = send_vector,
          .sendmsg = send_message,
          .inject = inject_buffer,
          .senddata = send_with_data,
          .injectdata = inject_with_data};
}

}  // namespace

fi_ops_msg* message_ops() noexcept {
  static constinit fi_ops_msg table =
      with_sends(receive_plain, receive_vector<Endpoint>, receive_message<Endpoint>);
  return &table;
}

fi_ops_msg* send_only_ops() noexcept {
  static constinit fi_ops_msg table =
      with_sends(kReceiveElsewhere, kReceiveElsewhere, kReceiveElsewhere);
  return &table;
}

fi_ops_msg* shared_receive_ops() noexcept {
  static constinit fi_ops_msg table{sizeof table,
                                    receive_buffer<SharedReceive>,
                                    receive_vector<SharedReceive>,
                                    receive_message<SharedReceive>,
                                    kUnsupported,
                                    kUnsupported,
                                    kUnsupported,
                                    kUnsupported,
                                    kUnsupported,
                                    kUnsupported};
  return &table;
}

}  // namespace ndverbs::fabric
