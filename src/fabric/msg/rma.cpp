// fi_read, fi_write and their variants.
#include "fabric/msg/transfer.hpp"
#include "fabric/msg/transfer_ops.hpp"

namespace ndverbs::fabric {
namespace {

constexpr auto kWriteWithData = core::Operation::kWriteWithImmediate;

template <core::Operation Kind, class Memory>
NDVERBS_OUTLINE ssize_t access_buffer(fid_ep* endpoint, Memory* buffer, std::size_t length,
                                      void* descriptor, fi_addr_t, std::uint64_t address,
                                      std::uint64_t key, void* context) {
  DataPath& path = path_of(endpoint);
  const iovec vector{const_cast<void*>(buffer), length};
  return transmit<Kind>(path, {&vector, &descriptor, 1}, context, implied_flags(path),
                        {address, key});
}

ssize_t write_plain(fid_ep* endpoint, const void* buffer, std::size_t length, void* descriptor,
                    fi_addr_t to, std::uint64_t address, std::uint64_t key, void* context) {
  constexpr auto kWrite = core::Operation::kWrite;
  DataPath& path = path_of(endpoint);
  if (!lock_for_plain(path, length, descriptor))
    return access_buffer<kWrite>(endpoint, buffer, length, descriptor, to, address, key, context);
  return post_plain<kWrite>(path, buffer, length, descriptor, context, {address, key});
}

template <core::Operation Kind>
ssize_t access_vector(fid_ep* endpoint, const iovec* vector, void** descriptors, std::size_t count,
                      fi_addr_t, std::uint64_t address, std::uint64_t key, void* context) {
  DataPath& path = path_of(endpoint);
  return transmit<Kind>(path, {vector, descriptors, count}, context, implied_flags(path),
                        {address, key});
}

template <core::Operation Kind>
ssize_t access_message(fid_ep* endpoint, const fi_msg_rma* message, std::uint64_t flags) {
  if constexpr (Kind == core::Operation::kWrite) {
    if ((flags & FI_REMOTE_CQ_DATA) != 0)
      return access_message<kWriteWithData>(endpoint, message, flags);
  }
  if (message->rma_iov_count != 1) {
    base::warn("rma_iov_count is {}; it must be 1", message->rma_iov_count);
    return -FI_EINVAL;
  }
  DataPath& path = path_of(endpoint);
  return transmit<Kind>(path, {message->msg_iov, message->desc, message->iov_count},
                        message->context, given_flags(path, flags),
                        {message->rma_iov->addr, message->rma_iov->key, message->data});
}

ssize_t write_with_data(fid_ep* endpoint, const void* buffer, std::size_t length, void* descriptor,
                        std::uint64_t data, fi_addr_t, std::uint64_t address, std::uint64_t key,
                        void* context) {
  DataPath& path = path_of(endpoint);
  const iovec vector{const_cast<void*>(buffer), length};
  return transmit<kWriteWithData>(path, {&vector, &descriptor, 1}, context, implied_flags(path),
                                  {address, key, data});
}

ssize_t inject_write_with_data(fid_ep* endpoint, const void* buffer, std::size_t length,
                               std::uint64_t data, fi_addr_t, std::uint64_t address,
                               std::uint64_t key) {
  const iovec vector{const_cast<void*>(buffer), length};
  return transmit<kWriteWithData>(path_of(endpoint), {&vector, nullptr, 1}, nullptr, FI_INJECT,
                                  {address, key, data});
}

ssize_t inject_write(fid_ep* endpoint, const void* buffer, std::size_t length, fi_addr_t,
                     std::uint64_t address, std::uint64_t key) {
  const iovec vector{const_cast<void*>(buffer), length};
  return transmit<core::Operation::kWrite>(path_of(endpoint), {&vector, nullptr, 1}, nullptr,
                                           FI_INJECT, {address, key});
}

}  // namespace

fi_ops_rma* rma_ops() noexcept {
  using enum core::Operation;
  static constinit fi_ops_rma table{.size = sizeof(fi_ops_rma),
                                    .read = access_buffer<kRead, void>,
                                    .readv = access_vector<kRead>,
                                    .readmsg = access_message<kRead>,
                                    .write = write_plain,
                                    .writev = access_vector<kWrite>,
                                    .writemsg = access_message<kWrite>,
                                    .inject = inject_write,
                                    .writedata = write_with_data,
                                    .injectdata = inject_write_with_data};
  return &table;
}

}  // namespace ndverbs::fabric
