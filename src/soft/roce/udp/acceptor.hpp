#pragma once

#include "soft/roce/udp/process_table.hpp"
#include "soft/transport.hpp"

namespace ndverbs::soft::roce {

class UdpTransport;

// A listening port in rdma_cm's port space. The REQs for all such ports arrive on UDP port 4791.
class UdpAcceptor final : public Acceptor {
 public:
  UdpAcceptor(UdpTransport& transport, AcceptorEvents& events)
      : transport_(transport), events_(events) {}
  UdpAcceptor(const UdpAcceptor&) = delete;
  UdpAcceptor& operator=(const UdpAcceptor&) = delete;
  ~UdpAcceptor() override;

  HRESULT bind(const os::SocketAddress& address) override;
  os::SocketAddress address() const override { return address_; }
  HRESULT listen() override {
    listening_ = true;
    return spi::kSuccess;
  }

  // Null until listen() has been called.
  AcceptorEvents* listener() const { return listening_ ? &events_ : nullptr; }

 private:
  UdpTransport& transport_;
  AcceptorEvents& events_;
  os::SocketAddress address_;
  std::optional<ProcessTable::PortClaim> claim_;
  bool listening_ = false;
};

}  // namespace ndverbs::soft::roce
