#include "soft/network_stack.hpp"

#include "soft/iwarp/tcp/transport.hpp"
#include "soft/roce/udp/transport.hpp"

namespace ndverbs::soft {

NetworkStack::NetworkStack(spi::Transport protocol) : protocol_(protocol) {
  if (protocol == spi::Transport::kRoce) {
    transport_ = std::make_unique<roce::UdpTransport>(*this);
  } else {
    transport_ = std::make_unique<iwarp::TcpTransport>(*this);
  }
}

}  // namespace ndverbs::soft
