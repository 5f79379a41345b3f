#pragma once

#include "soft/transport.hpp"

namespace ndverbs::soft::roce {

class UdpTransport;

// A port of rdma_cm's space. Requests for all of them arrive on UDP port 4791.
class UdpPort final : public Port {
 public:
  UdpPort(UdpTransport& transport, PortEvents& events) : transport_(transport), events_(events) {}
  UdpPort(const UdpPort&) = delete;
  UdpPort& operator=(const UdpPort&) = delete;
  ~UdpPort() override;

  HRESULT bind(const os::SocketAddress& address) override;
  os::SocketAddress address() const override { return address_; }
  HRESULT listen() override {
    listening_ = true;
    return spi::kSuccess;
  }

  // Null until it listens.
  PortEvents* listener() const { return listening_ ? &events_ : nullptr; }

 private:
  HRESULT open_endpoints(const os::SocketAddress& address);

  UdpTransport& transport_;
  PortEvents& events_;
  os::SocketAddress address_;
  bool listening_ = false;
};

}  // namespace ndverbs::soft::roce
