// The parts of Endpoint that the engine calls, with the lock held.
#include "fabric/rxm/endpoint.hpp"

namespace ndverbs::fabric::rxm {
namespace {

constexpr std::uint64_t kDirections = FI_SEND | FI_RECV | FI_READ | FI_WRITE;

std::uint64_t kind_of(rdm::Operation message) noexcept {
  return message == rdm::Operation::kTagged ? FI_TAGGED : FI_MSG;
}

std::uint64_t transmit_flags_of(rdm::Operation operation) noexcept {
  switch (operation) {
    case rdm::Operation::kMessage:
    case rdm::Operation::kTagged: return kind_of(operation) | FI_SEND;
    case rdm::Operation::kRead: return FI_RMA | FI_READ;
    case rdm::Operation::kWrite: return FI_RMA | FI_WRITE;
    case rdm::Operation::kAtomic: return FI_ATOMIC | FI_WRITE;
    case rdm::Operation::kFetch:
    case rdm::Operation::kCompare: break;
  }
  return FI_ATOMIC | FI_READ;
}

fi_cq_tagged_entry entry_of(const rdm::Request& receive) noexcept {
  std::uint64_t flags =
      kind_of(receive.operation) | FI_RECV | (receive.data ? FI_REMOTE_CQ_DATA : 0);
  if (receive.releases_buffer) [[unlikely]] {
    // An entry that only releases a multi-receive buffer stands for no message.
    flags = receive.is_multi && !receive.failure ? FI_MULTI_RECV : flags | FI_MULTI_RECV;
  }
  return {.op_context = receive.context,
          .flags = flags,
          .len = receive.is_peek ? receive.message_size : receive.received_size(),
          .buf = receive.start,
          .data = receive.data.value_or(0),
          .tag = receive.tag};
}

struct RegisteredBuffer final : rdm::Registration {
  RegisteredBuffer(Domain& domain, const rdm::Buffer& buffer, rdm::MemoryUse use)
      : region(domain.core().adapter(), domain.pd(), buffer.data, buffer.size,
               {.read_sink = use == rdm::MemoryUse::kReadSink,
                .remote_read = use == rdm::MemoryUse::kRendezvousSource}) {
    token = region.local_token();
    key = region.remote_key();
  }

  core::MemoryRegion region;
};

}  // namespace

std::uint64_t direction_of(rdm::Operation transmit) noexcept {
  return transmit_flags_of(transmit) & kDirections;
}

UseRef<Counter>& Endpoint::counter_for(std::uint64_t direction) noexcept {
  switch (direction) {
    case FI_SEND: return counters_[0];
    case FI_RECV: return counters_[1];
    case FI_READ: return counters_[2];
    default: return counters_[3];
  }
}

fi_addr_t Endpoint::source_of(rdm::Peer* peer) const noexcept {
  if ((caps_ & FI_SOURCE) == 0 || peer == nullptr) return FI_ADDR_NOTAVAIL;
  auto& own = static_cast<Peer&>(*peer);
  if (const std::uint64_t changes = addresses_->changes(); changes != own.index_as_of) {
    own.index = addresses_->index_of(own.address);
    own.index_as_of = changes;
  }
  return own.index;
}

void Endpoint::complete(const rdm::Request& request) noexcept {
  if (request.is_receive) {
    complete_receive(request);
  } else {
    complete_transmit(request);
  }
}

void Endpoint::complete(const rdm::EagerSend& send, const rdm::Peer& peer,
                        rdm::Failure failure) noexcept {
  complete_transmit(send.context, kind_of(send.operation) | FI_SEND, send.is_reported, peer,
                    failure);
}

void Endpoint::complete_transmit(const rdm::Request& request) noexcept {
  complete_transmit(request.context, transmit_flags_of(request.operation), request.is_reported,
                    *request.peer, request.failure);
}

void Endpoint::complete_transmit(void* context, std::uint64_t flags, bool is_reported,
                                 const rdm::Peer& peer, rdm::Failure failure) noexcept {
  if (is_closing_) return;
  if (const UseRef<CompletionQueue>& queue = transmit_.queue) {
    if (failure) [[unlikely]] {
      queue->push_error({{context, flags}, FI_ADDR_NOTAVAIL}, {failure, 0, peer.address});
    } else if (is_reported) {
      queue->push([&] { return Completion{{context, flags}, FI_ADDR_NOTAVAIL}; });
    }
  }
  if (const UseRef<Counter>& counter = counter_for(flags & kDirections))
    counter->count(static_cast<bool>(failure));
}

void Endpoint::complete_receive(const rdm::Request& receive) noexcept {
  if (is_closing_) return;
  const bool has_failed =
      receive.failure || (receive.message_size > receive.buffers.size() && !receive.is_peek);
  if (const UseRef<CompletionQueue>& queue = receive_.queue) {
    if (has_failed) [[unlikely]] {
      report_failed_receive(receive);
    } else if (receive.is_reported || receive.releases_buffer) {
      const fi_addr_t source = source_of(receive.source);
      queue->push([&] { return Completion{entry_of(receive), source}; });
    }
  }
  const UseRef<Counter>& counter = counter_for(FI_RECV);
  if (counter && !receive.is_peek && !receive.is_multi) counter->count(has_failed);
}

void Endpoint::report_failed_receive(const rdm::Request& receive) noexcept {
  Completion completion{entry_of(receive), source_of(receive.source)};
  ErrorDetails details{receive.failure};
  if (receive.failure) {
    completion.entry.len = 0;
  } else {
    details = {{FI_ETRUNC}, receive.message_size - completion.entry.len};
  }
  if (const rdm::Peer* peer = receive.source != nullptr ? receive.source : receive.peer.get())
    details.peer = peer->address;
  receive_.queue->push_error(completion, details);
}

void Endpoint::report_write(const std::shared_ptr<rdm::Peer>& peer, std::uint32_t data,
                            std::size_t size) noexcept {
  if (!receive_.queue) return;
  const Completion completion{
      {.flags = FI_RMA | FI_REMOTE_WRITE | FI_REMOTE_CQ_DATA, .len = size, .data = data},
      source_of(peer.get())};
  receive_.queue->push([&] { return completion; });
}

std::unique_ptr<rdm::Registration> Endpoint::register_memory(const rdm::Buffer& buffer,
                                                             rdm::MemoryUse use,
                                                             rdm::Failure& failure) noexcept {
  try {
    return std::make_unique<RegisteredBuffer>(*domain_, buffer, use);
  } catch (const std::exception&) {
    failure = {core::report_exception()};
    return nullptr;
  }
}

bool Endpoint::with_targets(std::span<const rdm::RemoteBuffer> targets, Rights rights,
                            const std::function<void()>& action) noexcept {
  return (caps_ & FI_ATOMIC) != 0 && domain_->atomic_targets().run(targets, rights, action);
}

}  // namespace ndverbs::fabric::rxm
