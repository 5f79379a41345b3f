#pragma once

#include "profiles/queues.hpp"

namespace ndverbs::profiles {

class Connector final : public OverlappedChild<spi::IND2Connector> {
 public:
  using OverlappedChild::OverlappedChild;

  HRESULT CancelOverlappedRequests() noexcept override;
  HRESULT GetOverlappedResult(OVERLAPPED* request, BOOL wait) noexcept override;
  HRESULT Connect(spi::IUnknown* queue_pair, const sockaddr* address, ULONG address_size, ULONG ird,
                  ULONG ord, const void* data, ULONG size, OVERLAPPED* request) noexcept override;
  HRESULT CompleteConnect(OVERLAPPED* request) noexcept override;
  HRESULT Accept(spi::IUnknown* queue_pair, ULONG ird, ULONG ord, const void* data, ULONG size,
                 OVERLAPPED* request) noexcept override;
  HRESULT Reject(const void* data, ULONG size) noexcept override;
  HRESULT GetReadLimits(ULONG* inbound, ULONG* outbound) noexcept override;
  HRESULT GetPrivateData(void* data, ULONG* size) noexcept override;

  HRESULT Bind(const sockaddr* address, ULONG size) noexcept override {
    if (const HRESULT failure = injected_failure()) return failure;
    return inner().Bind(address, size);
  }
  HRESULT GetLocalAddress(sockaddr* address, ULONG* size) noexcept override {
    return inner().GetLocalAddress(address, size);
  }
  HRESULT GetPeerAddress(sockaddr* address, ULONG* size) noexcept override {
    return inner().GetPeerAddress(address, size);
  }
  HRESULT NotifyDisconnect(OVERLAPPED* request) noexcept override {
    return await(request, [&](OVERLAPPED* ours) { return inner().NotifyDisconnect(ours); });
  }
  HRESULT Disconnect(OVERLAPPED* request) noexcept override;

 private:
  std::shared_ptr<PairState> pair_;
  std::atomic<bool> is_active_{false};
  std::atomic<bool> rejected_{false};
  std::atomic<bool> answered_{false};  // By Accept or CompleteConnect.
};

class Listener final : public OverlappedChild<spi::IND2Listener> {
 public:
  using OverlappedChild::OverlappedChild;

  HRESULT Bind(const sockaddr* address, ULONG size) noexcept override {
    if (const HRESULT failure = injected_failure()) return failure;
    return inner().Bind(address, size);
  }
  HRESULT Listen(ULONG backlog) noexcept override {
    if (const HRESULT failure = injected_failure()) return failure;
    return inner().Listen(backlog);
  }
  HRESULT GetLocalAddress(sockaddr* address, ULONG* size) noexcept override {
    return inner().GetLocalAddress(address, size);
  }
  HRESULT GetConnectionRequest(spi::IUnknown* connector, OVERLAPPED* request) noexcept override {
    return perform(request, [&](OVERLAPPED* ours) {
      return inner().GetConnectionRequest(unwrap<spi::IND2Connector>(connector), ours);
    });
  }
};

}  // namespace ndverbs::profiles
