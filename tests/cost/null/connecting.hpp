#pragma once

#include <cstring>
#include <utility>

#include "cost/null/object.hpp"

namespace ndverbs::null {

// The one address of the adapter and of every peer.
inline sockaddr_in the_address() { return {AF_INET, htons(1), {htonl(INADDR_LOOPBACK)}}; }

inline HRESULT report_address(sockaddr* address, ULONG* size) {
  const sockaddr_in own = the_address();
  std::memcpy(address, &own, *size = sizeof own);
  return spi::kSuccess;
}

class Connector final : public Waiting<spi::IND2Connector> {
 public:
  using Waiting::Waiting;

  HRESULT Bind(const sockaddr*, ULONG) noexcept override { return spi::kSuccess; }
  HRESULT Connect(spi::IUnknown*, const sockaddr*, ULONG, ULONG, ULONG, const void*, ULONG,
                  OVERLAPPED*) noexcept override {
    return spi::kSuccess;
  }
  HRESULT CompleteConnect(OVERLAPPED*) noexcept override { return spi::kSuccess; }
  HRESULT Accept(spi::IUnknown*, ULONG, ULONG, const void*, ULONG, OVERLAPPED*) noexcept override {
    return spi::kSuccess;
  }
  HRESULT Reject(const void*, ULONG) noexcept override { return spi::kSuccess; }
  HRESULT GetReadLimits(ULONG*, ULONG*) noexcept override { return spi::kNotSupported; }
  HRESULT GetPrivateData(void*, ULONG*) noexcept override { return spi::kNotSupported; }
  HRESULT GetLocalAddress(sockaddr* address, ULONG* size) noexcept override {
    return report_address(address, size);
  }
  HRESULT GetPeerAddress(sockaddr* address, ULONG* size) noexcept override {
    return report_address(address, size);
  }
  HRESULT NotifyDisconnect(OVERLAPPED* request) noexcept override { return keep(request); }
  HRESULT Disconnect(OVERLAPPED*) noexcept override { return spi::kSuccess; }
};

// One request arrives by itself.
class Listener final : public Waiting<spi::IND2Listener> {
 public:
  using Waiting::Waiting;

  HRESULT Bind(const sockaddr*, ULONG) noexcept override { return spi::kSuccess; }
  HRESULT Listen(ULONG) noexcept override { return spi::kSuccess; }
  HRESULT GetLocalAddress(sockaddr* address, ULONG* size) noexcept override {
    return report_address(address, size);
  }
  HRESULT GetConnectionRequest(spi::IUnknown*, OVERLAPPED* request) noexcept override {
    return std::exchange(has_request_, false) ? spi::kSuccess : keep(request);
  }

 private:
  bool has_request_ = true;
};

}  // namespace ndverbs::null
