// The parts of Endpoint that the engine calls, with the lock held.
#include "fabric/rxm/endpoint.hpp"

namespace ndverbs::fabric::rxm {
namespace {

constexpr std::uint64_t kDirections = FI_SEND | FI_RECV | FI_READ | FI_WRITE;

std::uint64_t flags_of(const rdm::Request& request) noexcept {
  const std::uint64_t direction = request.is_receive ? FI_RECV : FI_SEND;
  switch (request.operation) {
    case rdm::Operation::kMessage: return FI_MSG | direction;
    case rdm::Operation::kTagged: return FI_TAGGED | direction;
    case rdm::Operation::kRead: return FI_RMA | FI_READ;
    case rdm::Operation::kWrite: return FI_RMA | FI_WRITE;
    case rdm::Operation::kAtomic: return FI_ATOMIC | FI_WRITE;
    case rdm::Operation::kFetch:
    case rdm::Operation::kCompare: break;
  }
  return FI_ATOMIC | FI_READ;
}

void describe_receive(const rdm::Request& receive, Completion& completion) noexcept {
  fi_cq_tagged_entry& entry = completion.entry;
  entry.tag = receive.tag;
  entry.buf = receive.start;
  entry.data = receive.data.value_or(0);
  if (receive.data) entry.flags |= FI_REMOTE_CQ_DATA;
  if (receive.releases_buffer) entry.flags |= FI_MULTI_RECV;
  if (receive.failure) return;
  entry.len = receive.is_peek ? receive.message_size : receive.received_size();
  completion.overflow = receive.message_size - entry.len;
  if (completion.overflow != 0) completion.failure = {FI_ETRUNC};
  // An entry that only releases a multi-receive buffer stands for no message.
  if (receive.is_multi) entry.flags = FI_MULTI_RECV;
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

std::uint64_t direction_of(const rdm::Request& request) noexcept {
  return flags_of(request) & kDirections;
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
  if (peer == nullptr || (caps_ & FI_SOURCE) == 0) return FI_ADDR_NOTAVAIL;
  auto& own = static_cast<Peer&>(*peer);
  if (const std::uint64_t changes = addresses_->changes(); changes != own.index_as_of) {
    own.index = addresses_->index_of(own.address);
    own.index_as_of = changes;
  }
  return own.index;
}

void Endpoint::complete(const rdm::Request& request) noexcept {
  if (is_closing_) return;
  const std::uint64_t flags = flags_of(request);
  Completion completion{{request.context, flags}, FI_ADDR_NOTAVAIL, request.failure};
  if (request.is_receive) {
    describe_receive(request, completion);
    completion.source = source_of(request.peer.get());
  }
  const bool has_failed = static_cast<bool>(completion.failure);
  if (has_failed && request.peer) completion.peer = request.peer->address;
  const UseRef<CompletionQueue>& queue = (request.is_receive ? receive_ : transmit_).queue;
  if (queue && (request.is_reported || has_failed || request.releases_buffer))
    queue->push(completion);
  if (request.is_peek || request.is_multi) return;
  if (const UseRef<Counter>& counter = counter_for(flags & kDirections)) counter->count(has_failed);
}

void Endpoint::report_write(const std::shared_ptr<rdm::Peer>& peer, std::uint32_t data,
                            std::size_t size) noexcept {
  if (!receive_.queue) return;
  receive_.queue->push(
      {{.flags = FI_RMA | FI_REMOTE_WRITE | FI_REMOTE_CQ_DATA, .len = size, .data = data},
       source_of(peer.get())});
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
