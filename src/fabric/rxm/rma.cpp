// fi_read, fi_write and their variants. Each is a plain RDMA Read or Write, so the target's program
// takes no part.
#include "fabric/rxm/endpoint.hpp"

namespace ndverbs::fabric::rxm {
namespace {

template <rdm::Operation Kind>
ssize_t access_message(fid_ep* endpoint, const fi_msg_rma* message, std::uint64_t flags) {
  auto& self = object_of<Endpoint>(endpoint);
  return self.transmit(Kind, message->addr, message->context, flags, [&](rdm::Request& request) {
    if (message->rma_iov_count != 1)
      fail(FI_EINVAL, "rma_iov_count is {}; it must be 1", message->rma_iov_count);
    add_buffers(request.buffers, message->msg_iov, message->iov_count, message->desc);
    request.remote.buffers[0] = {message->rma_iov->addr, request.buffers.size(),
                                 message->rma_iov->key};
    request.remote.count = 1;
    if (Kind == rdm::Operation::kRead || (flags & FI_REMOTE_CQ_DATA) == 0) return;
    if (!self.domain().adapter().traits().has_immediates) {
      fail(FI_EOPNOTSUPP,
           "a Write with CQ data needs immediate data, which this adapter lacks; a message can "
           "carry CQ data on any adapter");
    }
    request.data = message->data;
  });
}

// The calls that have no flags, with the adaptations that they need.
struct Access {
  fid_ep* endpoint;
  fi_addr_t peer;
  fi_rma_iov remote;
  void* context = nullptr;
  std::uint64_t data = 0;

  template <rdm::Operation Kind>
  ssize_t post(const iovec* vector, void** descriptors, std::size_t count,
               std::uint64_t flags) const {
    const fi_msg_rma message{vector, descriptors, count, peer, &remote, 1, context, data};
    if ((flags & kSilent) == 0) flags |= object_of<Endpoint>(endpoint).transmit_flags();
    return access_message<Kind>(endpoint, &message, flags);
  }

  template <rdm::Operation Kind = rdm::Operation::kWrite>
  ssize_t post(const void* buffer, std::size_t length, void* descriptor,
               std::uint64_t flags) const {
    const iovec vector{const_cast<void*>(buffer), length};
    return post<Kind>(&vector, &descriptor, 1, flags);
  }
};

template <rdm::Operation Kind>
ssize_t access_vector(fid_ep* endpoint, const iovec* vector, void** descriptors, std::size_t count,
                      fi_addr_t peer, std::uint64_t address, std::uint64_t key, void* context) {
  return Access{endpoint, peer, {address, 0, key}, context}.post<Kind>(vector, descriptors, count,
                                                                       0);
}

template <rdm::Operation Kind, class Memory>
ssize_t access_buffer(fid_ep* endpoint, Memory* buffer, std::size_t length, void* descriptor,
                      fi_addr_t peer, std::uint64_t address, std::uint64_t key, void* context) {
  return Access{endpoint, peer, {address, 0, key}, context}.post<Kind>(buffer, length, descriptor,
                                                                       0);
}

ssize_t write_with_data(fid_ep* endpoint, const void* buffer, std::size_t length, void* descriptor,
                        std::uint64_t data, fi_addr_t peer, std::uint64_t address,
                        std::uint64_t key, void* context) {
  return Access{endpoint, peer, {address, 0, key}, context, data}.post(buffer, length, descriptor,
                                                                       FI_REMOTE_CQ_DATA);
}

ssize_t inject_write(fid_ep* endpoint, const void* buffer, std::size_t length, fi_addr_t peer,
                     std::uint64_t address, std::uint64_t key) {
  return Access{endpoint, peer, {address, 0, key}}.post(buffer, length, nullptr, kInjectFlags);
}

ssize_t inject_write_with_data(fid_ep* endpoint, const void* buffer, std::size_t length,
                               std::uint64_t data, fi_addr_t peer, std::uint64_t address,
                               std::uint64_t key) {
  return Access{endpoint, peer, {address, 0, key}, nullptr, data}.post(
      buffer, length, nullptr, kInjectFlags | FI_REMOTE_CQ_DATA);
}

}  // namespace

fi_ops_rma* rma_ops() noexcept {
  using enum rdm::Operation;
  static constinit fi_ops_rma table{.size = sizeof(fi_ops_rma),
                                    .read = access_buffer<kRead, void>,
                                    .readv = access_vector<kRead>,
                                    .readmsg = access_message<kRead>,
                                    .write = access_buffer<kWrite, const void>,
                                    .writev = access_vector<kWrite>,
                                    .writemsg = access_message<kWrite>,
                                    .inject = inject_write,
                                    .writedata = write_with_data,
                                    .injectdata = inject_write_with_data};
  return &table;
}

}  // namespace ndverbs::fabric::rxm
