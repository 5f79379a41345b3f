// The parts of Endpoint that check the program's requests and give them to the engine.
#include "fabric/memory_region.hpp"
#include "fabric/rxm/endpoint.hpp"

namespace ndverbs::fabric::rxm {

void add_buffers(rdm::Buffers& buffers, const iovec* vector, std::size_t count,
                 void* const* descriptors) {
  if (count > rdm::kMaxBuffers)
    fail(FI_EINVAL, "{} buffers are too many for one call; iov_limit is {}", count,
         rdm::kMaxBuffers);
  // No buffer is this long, and the cut keeps their sum from wrapping.
  constexpr std::size_t kMaxSize = SIZE_MAX / rdm::kMaxBuffers;
  for (std::size_t index = 0; index < count; ++index) {
    // Without FI_MR_LOCAL a program may pass anything as a descriptor.
    const bool has_token = descriptors != nullptr && is_descriptor(descriptors[index]);
    buffers.add(vector[index].iov_base, std::min<std::size_t>(vector[index].iov_len, kMaxSize),
                has_token ? std::optional(token_of(descriptors[index])) : std::nullopt);
  }
}

const std::shared_ptr<Peer>& Endpoint::peer_at(fi_addr_t index) {
  if (const std::uint64_t removals = addresses_->removals(); removals != peers_as_of_) {
    peers_by_index_.clear();
    peers_as_of_ = removals;
  }
  if (index < peers_by_index_.size() && peers_by_index_[index]) return peers_by_index_[index];
  const os::SocketAddress address = addresses_->address_at(index);
  if (address.empty()) fail(FI_EINVAL, "{:#x} is not in the address vector", index);
  if (index >= peers_by_index_.size()) peers_by_index_.resize(index + 1);
  return peers_by_index_[index] = connections_->peer_at(address);
}

ssize_t Endpoint::submit(rdm::RequestPtr& request, fi_addr_t to, std::uint64_t flags) {
  if ((flags & (kUnsupportedLevels | FI_FENCE)) != 0)
    fail(FI_EBADFLAGS, "FI_FENCE, FI_MATCH_COMPLETE and FI_COMMIT_COMPLETE are not supported");
  request->is_inject = (flags & FI_INJECT) != 0 && request->operation != rdm::Operation::kRead;
  const std::size_t size = request->buffers.size();
  const std::size_t max =
      request->is_inject ? rdm::kEagerLimit : domain_->adapter().info().max_transfer_length;
  if (size > max)
    fail(FI_EMSGSIZE, "{} bytes are too many for this call; the limit is {}", size, max);
  request->is_reported = transmit_.reports(flags);
  // A default completion level holds unless the call names another. An inject has no entry, but
  // MPICH counts its injected Writes and takes the count for their delivery.
  const bool is_seen = (flags & kSilent) == 0 || counter_for(direction_of(*request));
  if ((flags & FI_INJECT_COMPLETE) == 0 && is_seen) flags |= transmit_.default_flags;
  request->is_confirmed = (flags & kPeerLevels) != 0;

  Peer& peer = *peer_at(to);
  request->peer = peers_by_index_[to];
  // A request that follows an error entry belongs on the next connection, not on the failed one.
  const auto must_wait = [&] { return peer.connection != nullptr && peer.current->is_failing(); };
  if (peer.connection != nullptr && !must_wait() && engine_.transmit(request)) [[likely]]
    return 0;
  // A program may repeat a call that returned -FI_EAGAIN without polling in between.
  connections_->progress();
  if (must_wait()) return -FI_EAGAIN;
  if (peer.connection == nullptr) {
    if (const int error = std::exchange(peer.unreported_error, 0);
        error != 0 && os::Clock::now() < peer.deadline) {
      return -error;
    }
  }
  const bool is_taken = engine_.transmit(request);
  if (peer.connection == nullptr) {
    peer.has_turned_away |= !is_taken;
    connections_->reach(peer);
  }
  return is_taken ? 0 : -FI_EAGAIN;
}

ssize_t Endpoint::receive(rdm::Operation operation, const fi_msg_tagged& message,
                          std::uint64_t flags) noexcept {
  return barrier<ssize_t>([&] {
    const core::DataGuard guard(lock_);
    post_receive(operation, message, flags);
  });
}

void Endpoint::post_receive(rdm::Operation operation, const fi_msg_tagged& message,
                            std::uint64_t flags) {
  using enum rdm::Engine::AfterPeek;
  rdm::RequestPtr request = engine_.make_request(operation, message.context);
  request->is_receive = true;
  request->is_reported = receive_.reports(flags) || (flags & FI_PEEK) != 0;
  request->tag = message.tag;
  request->ignore = message.ignore;
  const bool discards = (flags & FI_DISCARD) != 0;
  if ((flags & (FI_PEEK | FI_DISCARD)) == 0)
    add_buffers(request->buffers, message.msg_iov, message.iov_count);
  if ((flags & (FI_PEEK | FI_CLAIM)) == FI_CLAIM) {
    if (!engine_.receive_claimed(std::move(request), discards))
      fail(FI_EINVAL, "FI_CLAIM needs the context of an FI_PEEK that claimed a message");
    return;
  }
  if ((caps_ & FI_DIRECTED_RECV) != 0 && message.addr != FI_ADDR_UNSPEC)
    request->peer = peer_at(message.addr);
  if ((flags & FI_PEEK) != 0) {
    connections_->progress();
    const auto unless_discarded = (flags & FI_CLAIM) != 0 ? kClaim : kLeave;
    engine_.peek(std::move(request), discards ? kDiscard : unless_discarded);
    return;
  }
  if (discards) fail(FI_EBADFLAGS, "FI_DISCARD needs FI_PEEK or FI_CLAIM");
  if ((flags & FI_MULTI_RECV) != 0 && operation == rdm::Operation::kMessage) {
    if (message.iov_count != 1) fail(FI_EINVAL, "FI_MULTI_RECV takes one buffer");
    request->is_multi = true;
    request->start = static_cast<std::byte*>(message.msg_iov->iov_base);
  }
  engine_.receive(std::move(request));
}

// As in rxm, it is no error if the receive has matched already.
ssize_t Endpoint::cancel(void* context) {
  const core::DataGuard guard(lock_);
  if (!engine_.cancel(context) && connections_) connections_->cancel(context);
  return 0;
}

}  // namespace ndverbs::fabric::rxm
