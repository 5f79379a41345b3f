#include "stress/end_pair.hpp"

#include <algorithm>
#include <numeric>

namespace ndverbs::stress {
namespace {

void post(Side& side, const Request& request) {
  if (side.end->post(request) != PostResult::kTaken) throw std::runtime_error("a post was refused");
}

// Whatever has become of the connection, the operation has to complete.
Completion finish(Side& side, Queue queue) {
  std::optional<Completion> done;
  await("a completion", [&] { return (done = side.end->poll(queue)).has_value(); });
  if (done->outcome != Outcome::kSuccess) throw std::runtime_error("an operation failed");
  return *done;
}

}  // namespace

bool Side::is_alive() {
  for (Event event = end->poll_event(); event != Event::kNothing; event = end->poll_event()) {
    require(!ended, "an event came after the last one");
    require(!connected || event == Event::kEnded, "connected twice");
    (event == Event::kEnded ? ended : connected) = true;
  }
  return !ended;
}

Request Side::request(Operation operation, std::size_t number, std::size_t offset, std::size_t size,
                      const Side* peer, std::size_t peer_offset) {
  Request made{operation, number, std::span(memory).subspan(offset, size)};
  if (peer != nullptr) {
    made.remote_address = reinterpret_cast<std::uintptr_t>(peer->memory.data()) + peer_offset;
    made.remote_key = peer->end->key();
  }
  return made;
}

void EndPair::require_both_alive() {
  for (Side* side : {&client, &server}) {
    if (side->end && !side->is_alive()) throw std::runtime_error("the connection has ended");
  }
}

void EndPair::connect() {
  listener_ = listen("127.0.0.1");
  client.end = make_client("127.0.0.1", listener_->port(), client.memory);
  client.end->start();
  await("a request", [&] {
    require_both_alive();
    server.end = listener_->take_request(server.memory);
    return server.end != nullptr;
  });
  server.end->start();
  await("the connection", [&] {
    require_both_alive();
    return client.connected && server.connected;
  });
}

void EndPair::transfer(Side& from, Side& to, std::size_t size) {
  const auto part = [size](Side& side, std::size_t index) {
    return std::span(side.memory).subspan(index * kLargest, size);
  };
  std::iota(part(from, 0).begin(), part(from, 0).end(), ++round_);
  post(to, to.request(Operation::kReceive, 1, 0, kLargest));
  post(from, from.request(Operation::kSend, 2, 0, size));
  post(from, from.request(Operation::kWrite, 3, 0, size, &to, kLargest));
  post(from, from.request(Operation::kRead, 4, 2 * kLargest, size, &to, kLargest));
  for (const std::size_t number : {2, 3, 4}) {
    require(finish(from, Queue::kTransmit).number == number, "completions out of order");
  }
  require(finish(to, Queue::kReceive).length == size, "a message has the wrong length");
  require(std::ranges::equal(part(from, 0), part(to, 0)), "a message has wrong bytes");
  require(std::ranges::equal(part(from, 0), part(from, 2)), "a write or read has wrong bytes");
}

void EndPair::disconnect() {
  client.end->shut_down();
  await("the end", [&] { return !client.is_alive() && !server.is_alive(); });
}

}  // namespace ndverbs::stress
