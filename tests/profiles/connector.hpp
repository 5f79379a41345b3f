#pragma once

#include "profiles/profile.hpp"
#include "profiles/wrapper.hpp"

namespace ndverbs::profiles {

class Connector final : public OverlappedWrapper<spi::IND2Connector> {
 public:
  Connector(spi::Ref<spi::IND2Connector> connector, const Profile& profile,
            const spi::AdapterInfo& info)
      : OverlappedWrapper(std::move(connector)), profile_(profile), info_(info) {}

  HRESULT Connect(spi::IUnknown* queue_pair, const sockaddr* address, ULONG address_size,
                  ULONG inbound_reads, ULONG outbound_reads, const void* data, ULONG size,
                  OVERLAPPED* overlapped) noexcept override;
  HRESULT Accept(spi::IUnknown* queue_pair, ULONG inbound_reads, ULONG outbound_reads,
                 const void* data, ULONG size, OVERLAPPED* overlapped) noexcept override;
  HRESULT Reject(const void* data, ULONG size) noexcept override;
  HRESULT GetPrivateData(void* data, ULONG* size) noexcept override;

  HRESULT Bind(const sockaddr* address, ULONG size) noexcept override {
    return inner().Bind(address, size);
  }
  HRESULT CompleteConnect(OVERLAPPED* overlapped) noexcept override {
    return inner().CompleteConnect(overlapped);
  }
  HRESULT GetReadLimits(ULONG* inbound, ULONG* outbound) noexcept override {
    return inner().GetReadLimits(inbound, outbound);
  }
  HRESULT GetLocalAddress(sockaddr* address, ULONG* size) noexcept override {
    return inner().GetLocalAddress(address, size);
  }
  HRESULT GetPeerAddress(sockaddr* address, ULONG* size) noexcept override {
    return inner().GetPeerAddress(address, size);
  }
  HRESULT NotifyDisconnect(OVERLAPPED* overlapped) noexcept override {
    return inner().NotifyDisconnect(overlapped);
  }
  HRESULT Disconnect(OVERLAPPED* overlapped) noexcept override {
    return inner().Disconnect(overlapped);
  }

 private:
  const Profile& profile_;
  const spi::AdapterInfo info_;
  std::atomic<bool> dialled_{false};
};

class Listener final : public OverlappedWrapper<spi::IND2Listener> {
 public:
  using OverlappedWrapper::OverlappedWrapper;

  HRESULT Bind(const sockaddr* address, ULONG size) noexcept override {
    return inner().Bind(address, size);
  }
  HRESULT Listen(ULONG backlog) noexcept override { return inner().Listen(backlog); }
  HRESULT GetLocalAddress(sockaddr* address, ULONG* size) noexcept override {
    return inner().GetLocalAddress(address, size);
  }
  HRESULT GetConnectionRequest(spi::IUnknown* connector, OVERLAPPED* overlapped) noexcept override {
    return inner().GetConnectionRequest(&static_cast<Connector*>(connector)->inner(), overlapped);
  }
};

}  // namespace ndverbs::profiles
