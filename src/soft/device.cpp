#include "soft/device.hpp"

#include "soft/iwarp/tcp_transport.hpp"
#include "soft/roce/udp_transport.hpp"

namespace ndverbs::soft {

// The count is our own so that the next device is not made until the last has freed its port.
std::shared_ptr<Device> Device::open(spi::Transport protocol) {
  if (protocol != spi::Transport::kRoce) return std::make_shared<Device>(protocol);
  static os::Mutex mutex;
  static Device* shared = nullptr;
  static std::size_t users = 0;
  os::Lock lock(mutex);
  if (users == 0) shared = new Device(protocol);
  ++users;
  lock.unlock();
  return {shared, [](const Device* device) {
            const os::Guard guard(mutex);
            if (--users == 0) delete device;
          }};
}

Device::Device(spi::Transport protocol) : protocol_(protocol) {
  if (protocol == spi::Transport::kRoce) {
    transport_ = std::make_unique<roce::UdpTransport>(*this);
  } else {
    transport_ = std::make_unique<iwarp::TcpTransport>(*this);
  }
}

Device::~Device() {
  constexpr auto kFarewellPatience = std::chrono::milliseconds(500);
  reactor_.stop();
  os::Lock lock(reactor_.mutex());
  const Time deadline = Clock::now() + kFarewellPatience;
  while (transport_->has_farewells() && Clock::now() < deadline) reactor_.wait(lock, deadline);
}

}  // namespace ndverbs::soft
