#include "soft/iwarp/tcp/mapper_socket.hpp"

#include <algorithm>

#include "soft/guarded.hpp"

namespace ndverbs::soft::iwarp {

MapperSocket::MapperSocket(Reactor& reactor, Bytes scratch, Events& events)
    : reactor_(reactor), scratch_(scratch), events_(events) {}

os::SocketError MapperSocket::open_at(const os::SocketAddress& local) noexcept {
  os::SocketError error = socket_.open_at(local);
  const auto start_watching = [this] {
    watch_ = reactor_.watch(socket_.handle(), *this);
    return os::Poller::set_interest(*watch_, os::kReadable) ? spi::kSuccess
                                                            : spi::kInsufficientResources;
  };
  if (error == os::SocketError::kNone && guarded(start_watching) != spi::kSuccess) {
    error = os::SocketError::kNoResources;
  }
  if (error != os::SocketError::kNone) close();
  return error;
}

void MapperSocket::close() noexcept {
  watch_.reset();
  socket_.close();
}

void MapperSocket::send(const MapperMessage& message, const os::SocketAddress& to) noexcept {
  MapperMessage::Storage storage;
  const Bytes bytes = message.encode(storage);
  const os::Burst burst{bytes, bytes.size()};
  socket_.send(to, {&burst, 1});
}

void MapperSocket::on_ready(os::SocketEvents events) noexcept {
  constexpr int kBurstsPerTurn = 16;
  os::ReceivedBurst burst;
  for (int bursts = 0; bursts < kBurstsPerTurn; ++bursts) {
    if (socket_.receive(scratch_.data(), {&burst, 1}).empty()) break;
    for (Bytes rest = burst.bytes; !rest.empty();) {
      const Bytes datagram = rest.first(std::min(rest.size(), burst.segment));
      rest = rest.subspan(datagram.size());
      if (const auto message = MapperMessage::parse(datagram)) {
        events_.on_message(*message, burst.from);
      }
    }
  }
  while (const auto error = socket_.take_icmp_error((events & os::kHungUp) != 0)) {
    events_.on_icmp_error(error->host);
  }
}

}  // namespace ndverbs::soft::iwarp
