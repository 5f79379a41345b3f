#include "profiles/connector.hpp"

#include <algorithm>
#include <array>

namespace ndverbs::profiles {

HRESULT Connector::Connect(spi::IUnknown* queue_pair, const sockaddr* address, ULONG address_size,
                           ULONG inbound_reads, ULONG outbound_reads, const void* data, ULONG size,
                           OVERLAPPED* overlapped) noexcept {
  if (size > info_.max_caller_data) return spi::kInvalidBufferSize;
  dialled_ = true;
  return inner().Connect(
      queue_pair, address, address_size, std::min(inbound_reads, info_.max_inbound_read_limit),
      std::min(outbound_reads, info_.max_outbound_read_limit), data, size, overlapped);
}

HRESULT Connector::Accept(spi::IUnknown* queue_pair, ULONG inbound_reads, ULONG outbound_reads,
                          const void* data, ULONG size, OVERLAPPED* overlapped) noexcept {
  if (size > info_.max_callee_data) return spi::kInvalidBufferSize;
  return inner().Accept(queue_pair, std::min(inbound_reads, info_.max_inbound_read_limit),
                        std::min(outbound_reads, info_.max_outbound_read_limit), data, size,
                        overlapped);
}

HRESULT Connector::Reject(const void* data, ULONG size) noexcept {
  return size > info_.max_callee_data ? spi::kInvalidBufferSize : inner().Reject(data, size);
}

HRESULT Connector::GetPrivateData(void* data, ULONG* size) noexcept {
  if (!profile_.pads_private_data) return inner().GetPrivateData(data, size);
  std::array<char, 512> received{};
  ULONG received_size = received.size();
  const HRESULT status = inner().GetPrivateData(received.data(), &received_size);
  if (status != spi::kSuccess) return status;

  const ULONG padded = dialled_ ? info_.max_callee_data : info_.max_caller_data;
  const ULONG room = data == nullptr ? 0 : *size;
  std::copy_n(received.data(), std::min(room, padded), static_cast<char*>(data));
  *size = padded;
  return room < padded ? spi::kBufferOverflow : spi::kSuccess;
}

}  // namespace ndverbs::profiles
