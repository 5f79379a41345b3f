// The parts of Endpoint that check the program's requests and give them to the engine.
#include "fabric/memory_region.hpp"
#include "fabric/rxm/endpoint.hpp"

namespace ndverbs::fabric::rxm {
namespace {

constexpr std::uint64_t kRefusedFlags = kUnsupportedLevels | FI_FENCE;

std::optional<std::uint64_t> data_of(const fi_msg_tagged& message, std::uint64_t flags) noexcept {
  return (flags & FI_REMOTE_CQ_DATA) != 0 ? std::optional(message.data) : std::nullopt;
}

// Gives a general path its own copy of a message, so that the short path's can stay in registers.
template <class General>
auto with_copy_of(fi_msg_tagged message, General general) {
  iovec only;
  // A peek or a discard need have no buffer.
  if (message.iov_count == 1 && message.msg_iov != nullptr) {
    only = *message.msg_iov;
    message.msg_iov = &only;
  }
  return general(fi_msg_tagged(message));
}

}  // namespace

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
  const bool is_known = addresses_->removals() == peers_as_of_ && index < peers_by_index_.size() &&
                        peers_by_index_[index];
  return is_known ? peers_by_index_[index] : look_up_peer(index);
}

const std::shared_ptr<Peer>& Endpoint::look_up_peer(fi_addr_t index) {
  if (const std::uint64_t removals = addresses_->removals(); removals != peers_as_of_) {
    peers_by_index_.clear();
    peers_as_of_ = removals;
  }
  const os::SocketAddress address = addresses_->address_at(index);
  if (address.empty()) fail(FI_EINVAL, "{:#x} is not in the address vector", index);
  if (index >= peers_by_index_.size()) peers_by_index_.resize(index + 1);
  return peers_by_index_[index] = connections_->peer_at(address);
}

// A default completion level holds unless the call names another. An inject has no entry, but
// MPICH counts its injected Writes and takes the count for their delivery.
bool Endpoint::is_confirmed(std::uint64_t direction, std::uint64_t flags) noexcept {
  if ((flags & kPeerLevels) != 0) return true;
  return (transmit_.default_flags & kPeerLevels) != 0 && (flags & FI_INJECT_COMPLETE) == 0 &&
         ((flags & kSilent) == 0 || counter_for(direction));
}

NDVERBS_FLATTEN ssize_t Endpoint::send(rdm::Operation operation, const fi_msg_tagged& message,
                                       std::uint64_t flags) noexcept {
  return barrier<ssize_t>([&] {
    const ThreadGuard guard(lock_);
    if (try_send_eager(operation, message, flags)) return ssize_t{0};
    return with_copy_of(message, [&](const fi_msg_tagged& copy) {
      return send_by_request(operation, copy, flags);
    });
  });
}

bool Endpoint::try_send_eager(rdm::Operation operation, const fi_msg_tagged& message,
                              std::uint64_t flags) {
  if (message.iov_count != 1 || message.msg_iov->iov_len > rdm::kEagerLimit ||
      (flags & kRefusedFlags) != 0 || is_confirmed(FI_SEND, flags)) {
    return false;
  }
  rdm::Connection* connection = peer_at(message.addr)->connection;
  return connection != nullptr &&
         connection->try_send(
             {message.context, operation, transmit_.reports(flags)},
             {{static_cast<const std::byte*>(message.msg_iov->iov_base), message.msg_iov->iov_len},
              message.tag,
              data_of(message, flags)});
}

ssize_t Endpoint::send_by_request(rdm::Operation operation, const fi_msg_tagged& message,
                                  std::uint64_t flags) {
  rdm::RequestPtr request = engine_.make_request(operation, message.context);
  add_buffers(request->buffers, message.msg_iov, message.iov_count);
  request->tag = message.tag;
  request->data = data_of(message, flags);
  return submit(request, message.addr, flags);
}

ssize_t Endpoint::submit(rdm::RequestPtr& request, fi_addr_t to, std::uint64_t flags) {
  if ((flags & kRefusedFlags) != 0)
    fail(FI_EBADFLAGS, "FI_FENCE, FI_MATCH_COMPLETE and FI_COMMIT_COMPLETE are not supported");
  request->is_inject = (flags & FI_INJECT) != 0 && request->operation != rdm::Operation::kRead;
  const std::size_t size = request->buffers.size();
  const std::size_t max =
      request->is_inject ? rdm::kEagerLimit : domain_->adapter().info().max_transfer_length;
  if (size > max)
    fail(FI_EMSGSIZE, "{} bytes are too many for this call; the limit is {}", size, max);
  request->is_reported = transmit_.reports(flags);
  request->is_confirmed = is_confirmed(direction_of(request->operation), flags);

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

NDVERBS_FLATTEN ssize_t Endpoint::receive(rdm::Operation operation, const fi_msg_tagged& message,
                                          std::uint64_t flags) noexcept {
  return barrier<ssize_t>([&] {
    const ThreadGuard guard(lock_);
    post_receive(operation, message, flags);
  });
}

void Endpoint::post_receive(rdm::Operation operation, const fi_msg_tagged& message,
                            std::uint64_t flags) {
  rdm::RequestPtr request = engine_.make_request(operation, message.context);
  request->is_receive = true;
  request->is_reported = receive_.reports(flags);
  request->tag = message.tag;
  request->ignore = message.ignore;
  if ((flags & (FI_PEEK | FI_CLAIM | FI_DISCARD)) != 0) [[unlikely]] {
    with_copy_of(message, [&](const fi_msg_tagged& copy) {
      peek_or_claim(std::move(request), copy, flags);
    });
    return;
  }
  add_buffers(request->buffers, message.msg_iov, message.iov_count);
  direct_receive(*request, message.addr);
  if ((flags & FI_MULTI_RECV) != 0 && operation == rdm::Operation::kMessage) {
    if (message.iov_count != 1) fail(FI_EINVAL, "FI_MULTI_RECV takes one buffer");
    request->is_multi = true;
    request->start = static_cast<std::byte*>(message.msg_iov->iov_base);
  }
  engine_.receive(std::move(request));
}

void Endpoint::direct_receive(rdm::Request& receive, fi_addr_t source) {
  if ((caps_ & FI_DIRECTED_RECV) != 0 && source != FI_ADDR_UNSPEC) receive.peer = peer_at(source);
}

void Endpoint::peek_or_claim(rdm::RequestPtr request, const fi_msg_tagged& message,
                             std::uint64_t flags) {
  using enum rdm::Engine::AfterPeek;
  const bool discards = (flags & FI_DISCARD) != 0;
  const bool claims = (flags & FI_CLAIM) != 0;
  if ((flags & FI_PEEK) != 0) {
    request->is_reported = true;
    direct_receive(*request, message.addr);
    connections_->progress();
    const auto unless_discarded = claims ? kClaim : kLeave;
    engine_.peek(std::move(request), discards ? kDiscard : unless_discarded);
    return;
  }
  if (!claims) fail(FI_EBADFLAGS, "FI_DISCARD needs FI_PEEK or FI_CLAIM");
  if (!discards) add_buffers(request->buffers, message.msg_iov, message.iov_count);
  if (!engine_.receive_claimed(std::move(request), discards))
    fail(FI_EINVAL, "FI_CLAIM needs the context of an FI_PEEK that claimed a message");
}

// As in rxm, it is no error if the receive has matched already.
ssize_t Endpoint::cancel(void* context) {
  const ThreadGuard guard(lock_);
  if (!engine_.cancel(context) && connections_) connections_->cancel(context);
  return 0;
}

}  // namespace ndverbs::fabric::rxm
