#include "rdm/engine.hpp"

#include <cerrno>

#include "base/log.hpp"
#include "rdm/connection.hpp"

namespace ndverbs::rdm {
namespace {

// What an unexpected message costs beside its bytes, with its entry in the table of tags.
constexpr std::size_t kMessageOverhead = sizeof(Message) + 64;

std::uint64_t tag_in(const Header& header) noexcept {
  return header.operation == Operation::kTagged ? header.tag : 0;
}

std::optional<std::uint64_t> data_in(const Header& header) noexcept {
  return (header.flags & Header::kHasData) != 0 ? std::optional(header.data) : std::nullopt;
}

void describe(Request& receive, const Message& message) noexcept {
  receive.source = message.peer.get();
  receive.tag = message.tag;
  receive.id = message.id;
  receive.data = message.data;
  receive.message_size = message.size;
}

}  // namespace

Engine::Engine(Host& host, const Limits& limits) : host_(host), limits_(limits) {}

Engine::~Engine() {
  for (Matcher* matcher : {&tagged_, &untagged_}) {
    while (Request* receive = matcher->any_receive()) {
      matcher->remove(*receive);
      own(*receive);
    }
    for (Message& message : matcher->messages()) destroy(message);
  }
  for (Message& message : claimed_) destroy(message);
}

RequestPtr Engine::make_request(Operation operation, void* context) {
  return own(*std::pmr::polymorphic_allocator<>(&memory_).new_object<Request>(operation, context,
                                                                              &memory_));
}

bool Engine::transmit(RequestPtr& request) const noexcept {
  Peer& peer = *request->peer;
  Connection* connection = peer.connection;
  const bool is_inject = request->is_inject;
  if (is_inject ? connection == nullptr || !peer.queue.empty() || !connection->can_start(*request)
                : peer.queue.size() >= limits_.queue_depth) {
    return false;
  }
  peer.queue.push_back(request.release()->node);
  if (is_inject) connection->post_inject();
  if (connection != nullptr) connection->flush();
  return true;
}

void Engine::fail_queue(Peer& peer, Failure failure) noexcept {
  for (Request& request : peer.queue) finish(request, failure);
}

bool Engine::cancel_queued(Peer& peer, const void* context) noexcept {
  if (peer.connection != nullptr) return false;
  for (Request& request : peer.queue) {
    if (request.context != context) continue;
    finish(request, {ECANCELED});
    return true;
  }
  return false;
}

void Engine::finish(Request& request, Failure failure) noexcept {
  const RequestPtr owned = own(request);
  if (failure && !request.failure) request.failure = failure;
  if (request.multi_receive != nullptr) {
    finish_part(request);
  } else if (!request.is_internal) {
    host_.complete(request);
  }
}

void Engine::receive(RequestPtr request) {
  Matcher& matcher = matcher_of(request->operation);
  if (request->is_multi) [[unlikely]] {
    post_multi_receive(std::move(request));
  } else if (Message* message = matcher.message_for(*request)) {
    matcher.remove(*message);
    deliver(*request, *message);
  } else {
    matcher.add(*request);
  }
  std::ignore = request.release();
}

RequestPtr Engine::make_discard(Operation operation) {
  RequestPtr receive = make_request(operation, nullptr);
  receive->is_receive = receive->is_internal = true;
  return receive;
}

void Engine::peek(RequestPtr request, AfterPeek after) {
  Matcher& matcher = matcher_of(request->operation);
  Message* message = matcher.message_for(*request);
  request->is_peek = true;
  if (message == nullptr) {
    finish(*request.release(), {ENOMSG});
    return;
  }
  describe(*request, *message);
  // A discard is a receive of no bytes, so that the sender is answered as usual.
  RequestPtr discard =
      after == AfterPeek::kDiscard ? make_discard(request->operation) : RequestPtr();
  if (after != AfterPeek::kLeave) matcher.remove(*message);
  if (after == AfterPeek::kClaim) {
    message->claimed_by = request->context;
    claimed_.push_back(message->in_order);
  }
  finish(*request.release());
  if (discard) deliver(*discard.release(), *message);
}

bool Engine::receive_claimed(RequestPtr request, bool discards) {
  for (Message& message : claimed_) {
    if (message.claimed_by != request->context) continue;
    if (discards) {
      RequestPtr discard = make_discard(request->operation);
      request->is_peek = true;
      describe(*request, message);
      finish(*std::exchange(request, std::move(discard)).release());
    }
    deliver(*request.release(), message);
    return true;
  }
  return false;
}

bool Engine::cancel(const void* context) noexcept {
  for (Matcher* matcher : {&tagged_, &untagged_}) {
    Request* receive = matcher->receive_with(context);
    if (receive == nullptr) continue;
    if (receive->is_multi) {
      release(*receive, {ECANCELED});
    } else {
      matcher->remove(*receive);
      finish(*receive, {ECANCELED});
    }
    return true;
  }
  return false;
}

Request* Engine::match(const Header& header, Peer& peer) {
  Matcher& matcher = matcher_of(header.operation);
  while (Request* receive = matcher.receive_for(tag_in(header), peer)) {
    if (receive->is_multi) {
      receive = take_part(*receive, header.size);
      if (receive == nullptr) continue;
    } else {
      matcher.remove(*receive);
    }
    receive->source = &peer;
    receive->tag = tag_in(header);
    receive->id = header.id;
    receive->data = data_in(header);
    receive->message_size = header.size;
    return receive;
  }
  return nullptr;
}

Message& Engine::keep(const Header& header, Bytes body, Connection& connection) {
  MessagePtr message(std::pmr::polymorphic_allocator<>(&memory_).new_object<Message>(&memory_),
                     {&memory_});
  message->peer = connection.peer();
  message->connection = &connection;
  message->tag = tag_in(header);
  message->id = header.id;
  message->size = header.size;
  message->data = data_in(header);
  message->type = header.type;
  message->body.assign(body.begin(), body.end());
  matcher_of(header.operation).add(*message);
  charge(*message->peer, kMessageOverhead + message->body.capacity());
  return *message.release();
}

// The body grows as segments come, since the size in the header is only the peer's word.
void Engine::append(Message& message, Bytes segment) {
  const std::size_t before = message.body.capacity();
  message.body.insert(message.body.end(), segment.begin(), segment.end());
  charge(*message.peer, message.body.capacity() - before);
}

void Engine::deliver(Request& receive, Message& message) noexcept {
  describe(receive, message);
  if (message.type != PacketType::kRendezvous) receive.buffers.write(0, message.body);
  if (message.type == PacketType::kEager) {
    finish(receive);
  } else if (message.connection == nullptr) {
    finish(receive, {ECONNRESET});
  } else if (message.type == PacketType::kSegment) {
    message.connection->redirect_segments(receive);
  } else {
    message.connection->start_read(receive, message.body);
    message.connection->flush();
  }
  destroy(message);
  resume_connections();
}

void Engine::destroy(Message& message) noexcept {
  refund(*message.peer, kMessageOverhead + message.body.capacity());
  Recycle{&memory_}(&message);
}

void Engine::charge(Peer& peer, std::size_t bytes) noexcept {
  peer.unexpected_bytes += bytes;
  unexpected_bytes_ += bytes;
  if (!is_over_limit() || std::exchange(has_warned_of_limit_, true)) return;
  base::warn(
      "messages that have no receive take more than {} bytes, so their senders now wait until "
      "receives are posted; NDVERBS_RDM_UNEXPECTED sets this limit",
      limits_.unexpected_bytes);
}

void Engine::refund(Peer& peer, std::size_t bytes) noexcept {
  peer.unexpected_bytes -= bytes;
  unexpected_bytes_ -= bytes;
}

void Engine::resume_connections() noexcept {
  for (Connection& connection : waiting_connections_) {
    if (!must_wait(*connection.peer())) connection.flush();
  }
}

void Engine::forget(const Connection& connection) noexcept {
  for (const MessageList* list :
       {&tagged_.messages(), &untagged_.messages(), &std::as_const(claimed_)}) {
    for (Message& message : *list) {
      if (message.connection == &connection) message.connection = nullptr;
    }
  }
}

}  // namespace ndverbs::rdm
