#include "soft/iwarp/tcp/mapper_client.hpp"

namespace ndverbs::soft::iwarp {

MapperClient::MapperClient(Reactor& reactor, Bytes scratch)
    : reactor_(reactor), ipv4_(reactor, scratch, *this), ipv6_(reactor, scratch, *this) {}

// The handle, which cannot be guessed, shows that an answer is ours. The sender's address does not:
// iwpmd answers from whichever of its host's addresses the route gives. Only the port is used, so
// an answer cannot send us to another host.
void MapperClient::on_message(const MapperMessage& message,
                              const os::SocketAddress& /*from*/) noexcept {
  const auto found = queries_.find(message.handle);
  if (found == queries_.end()) return;
  Query& query = *found->second;
  if (message.type == MapperMessage::Type::kReject) {
    query.settle(query.request_.listener.port());
  } else if (message.type == MapperMessage::Type::kAccept && message.listener.port() != 0) {
    MapperMessage ack = message;
    ack.type = MapperMessage::Type::kAck;
    query.send(ack);
    query.settle(message.listener.port());
  }
}

void MapperClient::on_icmp_error(const os::SocketAddress& host) noexcept {
  for (const auto& [handle, query] : queries_) {
    const os::SocketAddress& listener = query->request_.listener;
    if (listener.same_host(host)) query->settle(listener.port());
  }
}

MapperClient::Query::Query(MapperClient& client, std::function<void(std::uint16_t)> on_result)
    : client_(client),
      on_result_(std::move(on_result)),
      timer_(client.reactor_, [this] { on_deadline(); }) {}

void MapperClient::Query::start(const os::SocketAddress& caller,
                                const os::SocketAddress& listener) {
  MapperSocket& socket = client_.socket_for(listener.family());
  if (!socket.is_open()) socket.open_at(os::SocketAddress::wildcard(listener.family()));
  if (!socket.is_open()) return;
  const std::uint64_t high = client_.random_();
  request_ = {.handle = high << 32U | client_.random_(), .caller = caller, .listener = listener};
  pending_ = client_.queries_.emplace(request_.handle, this).second;
  if (!pending_) return;
  timeouts_ = MapperTimeouts(Clock::now());
  timer_.set(timeouts_.deadline());
  send(request_);
}

void MapperClient::Query::on_connect_failed() {
  if (result_) return;
  timeouts_.on_connect_failed(Clock::now());
  timer_.set(timeouts_.deadline());
}

void MapperClient::Query::cancel() {
  if (std::exchange(pending_, false)) client_.queries_.erase(request_.handle);
  result_.reset();
  timer_.set(kNever);
}

void MapperClient::Query::send(const MapperMessage& message) {
  client_.socket_for(request_.listener.family())
      .send(message, request_.listener.with_port(kMapperPort));
}

void MapperClient::Query::settle(std::uint16_t port) {
  if (!result_) result_ = port;
  timer_.set(Time{});
}

void MapperClient::Query::on_deadline() {
  const MapperTimeouts::Action action = timeouts_.on_deadline(Clock::now());
  if (result_ || action == MapperTimeouts::Action::kGiveUp) {
    const std::uint16_t port = result_.value_or(request_.listener.port());
    cancel();
    on_result_(port);
    return;
  }
  if (action == MapperTimeouts::Action::kRepeat) send(request_);
  timer_.set(timeouts_.deadline());
}

}  // namespace ndverbs::soft::iwarp
