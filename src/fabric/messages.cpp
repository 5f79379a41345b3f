// fi_send, fi_recv and their variants.
#include "fabric/transfer.hpp"
#include "fabric/transfer_ops.hpp"

namespace ndverbs::fabric {
namespace {

constexpr auto kSend = core::Operation::kSend;

NDVERBS_INLINE ssize_t receive_on(fid_ep* endpoint, const Buffers& buffers,
                                  void* context) noexcept {
  DataPath& path = path_of(endpoint);
  return receive_into(buffers, path.sizes.rx_sge, path.max_length,
                      [&](const spi::Sge* entries, ULONG count) {
                        const core::DataGuard guard(path.lock);
                        return path.connection->receive(context, entries, count);
                      });
}

ssize_t receive_buffer(fid_ep* endpoint, void* buffer, std::size_t length, void* descriptor,
                       fi_addr_t, void* context) {
  const iovec vector{buffer, length};
  return receive_on(endpoint, {&vector, &descriptor, 1}, context);
}

ssize_t receive_vector(fid_ep* endpoint, const iovec* vector, void** descriptors, std::size_t count,
                       fi_addr_t, void* context) {
  return receive_on(endpoint, {vector, descriptors, count}, context);
}

ssize_t receive_message(fid_ep* endpoint, const fi_msg* message, std::uint64_t flags) {
  if ((flags & FI_MULTI_RECV) != 0) return -FI_EBADFLAGS;
  return receive_vector(endpoint, message->msg_iov, message->desc, message->iov_count, 0,
                        message->context);
}

ssize_t send_buffer(fid_ep* endpoint, const void* buffer, std::size_t length, void* descriptor,
                    fi_addr_t, void* context) {
  DataPath& path = path_of(endpoint);
  const iovec vector{const_cast<void*>(buffer), length};
  return transmit<kSend>(path, {&vector, &descriptor, 1}, context, usual_flags(path));
}

ssize_t send_vector(fid_ep* endpoint, const iovec* vector, void** descriptors, std::size_t count,
                    fi_addr_t, void* context) {
  DataPath& path = path_of(endpoint);
  return transmit<kSend>(path, {vector, descriptors, count}, context, usual_flags(path));
}

ssize_t send_message(fid_ep* endpoint, const fi_msg* message, std::uint64_t flags) {
  if ((flags & FI_REMOTE_CQ_DATA) != 0) return refuse_cq_data();
  DataPath& path = path_of(endpoint);
  return transmit<kSend>(path, {message->msg_iov, message->desc, message->iov_count},
                         message->context, given_flags(path, flags));
}

ssize_t inject_buffer(fid_ep* endpoint, const void* buffer, std::size_t length, fi_addr_t) {
  const iovec vector{const_cast<void*>(buffer), length};
  return transmit<kSend>(path_of(endpoint), {&vector, nullptr, 1}, nullptr, FI_INJECT);
}

}  // namespace

fi_ops_msg* message_ops() noexcept {
  static constinit fi_ops_msg table{.size = sizeof(fi_ops_msg),
                                    .recv = receive_buffer,
                                    .recvv = receive_vector,
                                    .recvmsg = receive_message,
                                    .send = send_buffer,
                                    .sendv = send_vector,
                                    .sendmsg = send_message,
                                    .inject = inject_buffer,
                                    .senddata = [](auto...) { return refuse_cq_data(); },
                                    .injectdata = [](auto...) { return refuse_cq_data(); }};
  return &table;
}

}  // namespace ndverbs::fabric
