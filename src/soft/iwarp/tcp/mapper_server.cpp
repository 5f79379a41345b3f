#include "soft/iwarp/tcp/mapper_server.hpp"

#include <algorithm>

#include "os/kernel_rdma.hpp"

namespace ndverbs::soft::iwarp {

// As often as a Linux caller repeats its request.
constexpr Duration kMapperCheckInterval = std::chrono::seconds(1);
// Any host can make us read the interface list, which holds up the adapter for milliseconds.
constexpr Duration kAddressListLifetime = std::chrono::seconds(30);

MapperServer::MapperServer(NetworkStack& stack, Bytes scratch, const os::SocketAddress& host)
    : stack_(stack),
      scratch_(scratch),
      address_(host.with_port(kMapperPort)),
      socket_(stack.reactor(), scratch, *this),
      timer_(stack.reactor(), [this] { take_or_yield_port(); }) {
  take_or_yield_port();
}

// iwpmd cannot start while any socket has its port, and the kernel's iWARP devices need it.
void MapperServer::take_or_yield_port() noexcept {
  if (!stack_.settings().port_mapper.value_or(false) && os::kernel_has_iwarp_device()) {
    socket_.close();
  } else if (!socket_.is_open() && per_address_.empty()) {
    socket_.open_at(address_);
    if (!socket_.is_open() && address_.is_wildcard()) serve_each_address();
  }
  timer_.set(Clock::now() + kMapperCheckInterval);
}

// A socket on one address keeps a wildcard from being bound, and answers only for that address.
void MapperServer::serve_each_address() noexcept {
  const HRESULT status = guarded([this] {
    for (const os::LocalAddress& local : os::local_addresses()) {
      if (local.address.family() == address_.family() && !local.address.is_loopback()) {
        per_address_.emplace_back(stack_, scratch_, local.address);
      }
    }
    return spi::kSuccess;
  });
  if (status != spi::kSuccess) per_address_.clear();
}

// A wildcard socket also gets broadcasts, and one request must not draw an answer from every host.
bool MapperServer::serves(const os::SocketAddress& listener,
                          const os::SocketAddress& sender) noexcept {
  if (!address_.is_wildcard()) return address_.same_host(listener);
  if (listener.is_loopback()) return sender.is_loopback();
  const auto is_local = [&] {
    return std::ranges::any_of(local_addresses_, [&](const os::LocalAddress& local) {
      return local.address.same_host(listener);
    });
  };
  if (const Time now = Clock::now(); !is_local() && now >= local_addresses_expiry_) {
    local_addresses_expiry_ = now + kAddressListLifetime;
    guarded([this] {
      local_addresses_ = os::local_addresses();
      return spi::kSuccess;
    });
  }
  return is_local();
}

void MapperServer::on_message(const MapperMessage& message,
                              const os::SocketAddress& from) noexcept {
  const std::optional<MapperMessage> answer = answer_to(message);
  if (answer && serves(message.listener, from)) socket_.send(*answer, from);
}

}  // namespace ndverbs::soft::iwarp
