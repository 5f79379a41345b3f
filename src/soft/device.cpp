#include "soft/device.hpp"

#include "soft/iwarp/tcp_transport.hpp"

namespace ndverbs::soft {

Device::Device(spi::Transport protocol)
    : protocol_(protocol), transport_(std::make_unique<iwarp::TcpTransport>(*this)) {}

Device::~Device() {
  constexpr auto kFarewellPatience = std::chrono::milliseconds(500);
  reactor_.stop();
  os::Lock lock(reactor_.mutex());
  const Time deadline = Clock::now() + kFarewellPatience;
  while (transport_->has_farewells() && Clock::now() < deadline) reactor_.wait(lock, deadline);
}

}  // namespace ndverbs::soft
