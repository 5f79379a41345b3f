// The parts of Connection that post to its queue pair and take the completions.
#include "fabric/rxm/connection.hpp"

namespace ndverbs::fabric::rxm {
namespace {

constexpr std::size_t kSendBuffersInBlock = 16;

core::Operation operation_of(rdm::Verb verb) noexcept {
  switch (verb) {
    case rdm::Verb::kWrite: return core::Operation::kWrite;
    case rdm::Verb::kWriteWithData: return core::Operation::kWriteWithImmediate;
    case rdm::Verb::kRead: return core::Operation::kRead;
    case rdm::Verb::kSend: break;
  }
  return core::Operation::kSend;
}

}  // namespace

// After a failure the adapter ends the connection, and on_ended() follows.
void Connection::note_failure(HRESULT status) noexcept {
  is_open_ = false;
  if (status == spi::kCanceled || status == spi::kConnectionInvalid) return;
  const bool is_denied = status == spi::kRemoteError || status == spi::kAccessViolation;
  // The end of the connection may be seen before the completion that tells its cause.
  if (failure_ && (!is_denied || failure_.error != FI_ECONNRESET)) return;
  failure_ = {is_denied ? FI_EACCES : core::error_number(status), status};
}

// One entry is spare, since a confirmed request takes a second for its Read.
bool Connection::has_room(std::size_t count) const noexcept {
  return is_open_ && used_entries_ + count < resources_.sizes.tx_depth;
}

std::byte* Connection::packet(std::size_t size) {
  if (is_inline(size)) return inline_packet_.data();
  if (!resources_.send_buffers.has_free()) resources_.send_buffers.grow(kSendBuffersInBlock);
  return static_cast<std::byte*>(resources_.send_buffers.next().buffer);
}

// Gives a packet's memory to its transmit, and returns the flags for its post.
ULONG Connection::claim_packet(spi::Sge& packet, Transmit& transmit) noexcept {
  if (is_inline(packet.length)) return packet.length != 0 ? spi::kOpInline : 0;
  transmit.buffer = resources_.send_buffers.take();
  packet.token = transmit.buffer.token;
  return 0;
}

Connection::Transmit& Connection::add_transmit(bool is_eager, std::uint8_t entries) noexcept {
  Transmit& transmit = transmits_.push();
  transmit.buffer.buffer = nullptr;
  transmit.is_eager = is_eager;
  transmit.entries = entries;
  used_entries_ += entries;
  return transmit;
}

void Connection::post(const rdm::WorkRequest& work) noexcept {
  const bool is_confirmed = work.is_confirmed && work.verb != rdm::Verb::kRead;
  Transmit& transmit = add_transmit(false, is_confirmed ? 2 : 1);
  transmit.request = work.request;
  spi::Sge sge{work.local.data, static_cast<ULONG>(work.local.size), work.local.token};
  ULONG flags = work.local.is_registered ? 0 : claim_packet(sge, transmit);
  if (work.has_more && params_.batches_packets) flags |= spi::kOpMore;
  const core::WorkRequest request{{this, operation_of(work.verb), core::Report::kSignaled},
                                  &sge,
                                  sge.length != 0 ? 1U : 0U,
                                  flags,
                                  work.remote_address,
                                  static_cast<std::uint32_t>(work.remote_key),
                                  work.data};
  const core::DataGuard guard(resources_.completions.lock());
  note_transmit(is_confirmed ? queue_pair_->post_confirmed(request)
                             : queue_pair_->post<core::Tracking::kOn>(request));
}

void Connection::post_eager(std::byte* packet, std::size_t size, rdm::EagerSend send) noexcept {
  Transmit& transmit = add_transmit(true, 1);
  transmit.eager = send;
  spi::Sge sge{packet, static_cast<ULONG>(size)};
  const ULONG flags = claim_packet(sge, transmit);
  const auto request = [&] {
    return core::WorkRequest{
        {this, core::Operation::kSend, core::Report::kSignaled}, &sge, 1, flags};
  };
  const core::DataGuard guard(resources_.completions.lock());
  note_transmit(queue_pair_->can_post() ? queue_pair_->post_into_room(request())
                                        : queue_pair_->post<core::Tracking::kOn>(request()));
}

// After a refusal nothing more is posted, so the request stays the last in transmits_, where
// finish() fails it.
void Connection::note_transmit(HRESULT status) noexcept {
  if (status == spi::kSuccess) {
    ++posted_transmits_;
  } else {
    on_refused_post(status);
  }
}

void Connection::on_refused_post(HRESULT status) noexcept {
  note_failure(status);
  if (status != spi::kConnectionInvalid) abort({});
}

void Connection::post_receive() noexcept {
  if (!queue_pair_) return;
  const spi::Sge& buffer = receives_[posted_receives_];
  // Some cards report a Write with immediate data as a receive, which would repeat the old packet.
  if (drops_immediates_) *static_cast<std::byte*>(buffer.buffer) = {};
  const core::DataGuard guard(resources_.completions.lock());
  const HRESULT status = queue_pair_->receive(this, &buffer, 1);
  if (status != spi::kSuccess) {
    on_refused_post(status);
    return;
  }
  ++posted_receives_;
}

void Connection::finish_transmit(rdm::Failure failure) noexcept {
  const Transmit& transmit = transmits_.pop();
  used_entries_ -= transmit.entries;
  if (transmit.buffer.buffer != nullptr) resources_.send_buffers.give_back(transmit.buffer);
  if (transmit.is_eager) {
    protocol_.on_transmitted(transmit.eager, failure);
  } else {
    protocol_.on_transmitted(transmit.request, failure);
  }
}

void Connection::fail_transmit() noexcept {
  finish_transmit(failure_ ? failure_ : rdm::Failure{FI_ECONNRESET});
}

spi::Sge Connection::finish_receive() noexcept {
  const spi::Sge buffer = receives_.pop();
  receives_.push(buffer);
  --posted_receives_;
  return buffer;
}

void Connection::on_failed_completion(const core::Completion& completion) noexcept {
  note_failure(completion.status);
  if (core::properties_of(completion.operation).is_receive) {
    finish_receive();
  } else {
    --posted_transmits_;
    fail_transmit();
  }
}

void Connection::on_completion(const core::Completion& completion, bool handles_packets) noexcept {
  if (completion.status != spi::kSuccess) {
    on_failed_completion(completion);
    return;
  }
  if (!core::properties_of(completion.operation).is_receive) {
    --posted_transmits_;
    finish_transmit({});
    return;
  }
  // The protocol posts the buffer again only when it has finished with the packet.
  const spi::Sge buffer = finish_receive();
  if (!handles_packets) return;
  if (completion.operation == core::Operation::kWriteWithImmediateArrived) {
    protocol_.on_write_with_data(completion.immediate, completion.length);
  } else {
    protocol_.on_packet({static_cast<const std::byte*>(buffer.buffer), completion.length});
  }
}

}  // namespace ndverbs::fabric::rxm
