// The CM's service ID resolution (SIDR): one request and one reply, which give the QPN and Q_Key
// behind a port of RDMA_PS_UDP.
#pragma once

#include <map>

#include "soft/reactor.hpp"
#include "soft/roce/cm/message.hpp"
#include "soft/roce/udp/process_table.hpp"
#include "soft/transport.hpp"

namespace ndverbs::soft::roce {

class UdpTransport;
class UdpSidrPort;

// The ports of one transport.
class SidrTable {
 public:
  // False unless the MAD is a reply, or a request for a port that listens.
  bool receive(const Path& hosts, Mad mad, Time now) noexcept;

 private:
  friend UdpSidrPort;

  struct Unanswered {
    os::SocketAddress peer;
    std::uint32_t id;
    Time until;
  };

  UdpSidrPort* find(const os::SocketAddress& address) const;
  bool take_request(const Path& hosts, const cm::Message& message, Time now);

  std::multimap<std::uint16_t, UdpSidrPort*> bound_;
  std::map<std::uint32_t, UdpSidrPort*> resolving_;  // By request id.
  std::vector<Unanswered> unanswered_;               // So that a repeat makes no second event.
};

class UdpSidrPort final : public SidrPort {
 public:
  UdpSidrPort(UdpTransport& transport, spi::SidrEvents& events);
  ~UdpSidrPort() override;

  HRESULT bind(os::SocketAddress& address) override;
  void listen() override { is_listening_ = true; }
  HRESULT resolve(const spi::SidrRequest& request) override;
  void reply(const spi::SidrRequest& request, const spi::SidrReply& reply) override;

 private:
  friend SidrTable;

  void send_request();
  void finish(const spi::SidrReply* reply);

  UdpTransport& transport_;
  SidrTable& table_;
  spi::SidrEvents& events_;
  os::SocketAddress address_;
  std::optional<ProcessTable::PortClaim> claim_;
  bool is_listening_ = false;
  spi::SidrRequest request_;  // Its id is 0 unless it awaits a reply.
  int sends_left_ = 0;
  Reactor::Timer timer_;
};

}  // namespace ndverbs::soft::roce
