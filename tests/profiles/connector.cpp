#include "profiles/connector.hpp"

#include <algorithm>
#include <array>

#include "base/log.hpp"

namespace ndverbs::profiles {

HRESULT Connector::CancelOverlappedRequests() noexcept {
  if (cancel_postponed()) {
    pair_->is_disconnecting = false;
    base::warn("Disconnect was cancelled, which resets an iWARP connection");
  }
  return inner().CancelOverlappedRequests();
}

HRESULT Connector::Disconnect(OVERLAPPED* request) noexcept {
  if (profile().disconnect_time.count() == 0 || !pair_)
    return perform(request, [&](OVERLAPPED* ours) { return inner().Disconnect(ours); });
  pair_->is_disconnecting = true;
  const auto finish = [this](OVERLAPPED* /*ours*/) {
    pair_->is_disconnecting = false;
    return inner().Disconnect(nullptr);
  };
  return postpone(request, finish, profile().disconnect_time);
}

HRESULT Connector::GetOverlappedResult(OVERLAPPED* request, BOOL wait) noexcept {
  const HRESULT status = OverlappedChild::GetOverlappedResult(request, wait);
  if (status == spi::kConnectionRefused) rejected_ = true;
  return status;
}

HRESULT Connector::Connect(spi::IUnknown* queue_pair, const sockaddr* address, ULONG address_size,
                           ULONG ird, ULONG ord, const void* data, ULONG size,
                           OVERLAPPED* request) noexcept {
  const spi::AdapterInfo& info = card().info;
  if (size > info.max_caller_data) return spi::kInvalidBufferSize;
  is_active_ = true;
  if (queue_pair != nullptr) pair_ = static_cast<QueuePair*>(queue_pair)->state();
  return perform(request, [&](OVERLAPPED* ours) {
    return inner().Connect(unwrap<spi::IND2QueuePair>(queue_pair), address, address_size,
                           std::min(ird, info.max_inbound_read_limit),
                           std::min(ord, info.max_outbound_read_limit), data, size, ours);
  });
}

HRESULT Connector::CompleteConnect(OVERLAPPED* request) noexcept {
  answered_ = true;
  return perform(request, [&](OVERLAPPED* ours) { return inner().CompleteConnect(ours); });
}

HRESULT Connector::Accept(spi::IUnknown* queue_pair, ULONG ird, ULONG ord, const void* data,
                          ULONG size, OVERLAPPED* request) noexcept {
  const spi::AdapterInfo& info = card().info;
  if (size > info.max_callee_data) return spi::kInvalidBufferSize;
  if (queue_pair == nullptr) return spi::kInvalidParameter1;
  answered_ = true;
  ULONG offered_reads = 1;
  inner().GetReadLimits(nullptr, &offered_reads);
  if (profile().mlx4_faults && ord > 0 && offered_reads == 0) {
    inner().Reject(nullptr, 0);
    return spi::kInvalidParameter;
  }
  auto& pair = *static_cast<QueuePair*>(queue_pair);
  pair.on_accept();
  pair_ = pair.state();
  if (profile().blocks_in_accept) {
    os::AwaitedRequest own;
    const HRESULT status = inner().Accept(&pair.inner(), ird, ord, data, size, own.get());
    return status == spi::kPending ? inner().GetOverlappedResult(own.get(), 1) : status;
  }
  return perform(request, [&](OVERLAPPED* ours) {
    return inner().Accept(&pair.inner(), std::min(ird, info.max_inbound_read_limit),
                          std::min(ord, info.max_outbound_read_limit), data, size, ours);
  });
}

HRESULT Connector::Reject(const void* data, ULONG size) noexcept {
  return size > card().info.max_callee_data ? spi::kInvalidBufferSize : inner().Reject(data, size);
}

HRESULT Connector::GetReadLimits(ULONG* inbound, ULONG* outbound) noexcept {
  if (answered_ && profile().mellanox_handshake) return spi::kInvalidDeviceState;
  const HRESULT status = inner().GetReadLimits(inbound, outbound);
  if (inbound != nullptr) *inbound = std::min(*inbound, card().info.max_inbound_read_limit);
  if (outbound != nullptr) *outbound = std::min(*outbound, card().info.max_outbound_read_limit);
  return status;
}

HRESULT Connector::GetPrivateData(void* data, ULONG* size) noexcept {
  if (!profile().mellanox_handshake) return inner().GetPrivateData(data, size);
  if (answered_) return spi::kInvalidDeviceState;
  std::array<char, 512> received{};
  ULONG received_size = received.size();
  const HRESULT status = inner().GetPrivateData(received.data(), &received_size);
  if (status != spi::kSuccess) return status;

  const bool bogus = rejected_ && received == decltype(received){};
  if (bogus) received.fill('\x25');
  const ULONG padded = is_active_ ? card().info.max_callee_data : card().info.max_caller_data;
  const ULONG room = data == nullptr ? 0 : *size;
  std::copy_n(received.data(), std::min(room, padded), static_cast<char*>(data));
  const bool keeps_size = profile().mlx4_faults && room != 0 && room < padded;
  if (!keeps_size) *size = padded;
  if (bogus) return spi::kConnectionInvalid;
  return room < padded ? spi::kBufferOverflow : spi::kSuccess;
}

}  // namespace ndverbs::profiles
