#include "soft/queues/send_queue.hpp"

#include <algorithm>

#include "soft/limits.hpp"
#include "soft/queues/copy.hpp"

namespace ndverbs::soft {

SendQueue::SendQueue(const SendQueueSize& size, AdapterState& adapter_state, const DomainKeys& keys,
                     CompletionRing& completions, void* queue_pair_context)
    : requests_(size.depth, std::max<std::size_t>(size.sges * sizeof(spi::Sge), size.inline_bytes)),
      limits_(size),
      adapter_state_(adapter_state),
      keys_(keys),
      completions_(completions),
      queue_pair_context_(queue_pair_context) {}

SendQueue::~SendQueue() {
  for (; !requests_.empty(); requests_.pop()) {
    slots_->give_back();
  }
}

HRESULT SendQueue::post(const SendRequest& request, std::span<const spi::Sge> buffers) {
  const bool is_inline = request.has(spi::kOpInline);
  if (!is_inline && buffers.size() > limits_.sges) return spi::kDataOverrun;
  const std::uint64_t length = total_length(buffers);
  if (length > (is_inline ? limits_.inline_bytes : kMaxTransferBytes)) return spi::kBufferOverflow;
  if (full()) return spi::kNoMoreEntries;

  slots_->take();
  SendRequest& queued = requests_.push(request);
  queued.length = static_cast<std::uint32_t>(length);
  if (is_inline) {
    auto* copy = trailing<std::byte>(queued);
    for (const spi::Sge& buffer : buffers) {
      copy = std::copy_n(static_cast<const std::byte*>(buffer.buffer), buffer.length, copy);
    }
  } else {
    queued.buffer_count = static_cast<std::uint32_t>(buffers.size());
    std::ranges::copy(buffers, trailing<spi::Sge>(queued));
  }
  return spi::kSuccess;
}

Bytes SendQueue::locate(SendRequest& request, std::uint32_t offset) const {
  if (request.has(spi::kOpInline)) {
    return {trailing<std::byte>(request) + offset, request.length - offset};
  }
  const Bytes piece =
      keys_.locate({trailing<spi::Sge>(request), request.buffer_count}, offset,
                   request.type == spi::RequestType::kRead ? kLocalWrite : kLocalRead);
  if (piece.empty()) request.fail_for_bad_buffer();
  return piece;
}

// Gives `use` each piece of a range of the request's memory, and the piece's place in that range.
template <class Use>
bool SendQueue::for_each_piece(SendRequest& request, std::uint32_t offset, std::size_t size,
                               Use use) const {
  for (std::uint32_t done = 0; done < size;) {
    Bytes piece = locate(request, offset + done);
    if (piece.empty()) return false;
    piece = piece.first(std::min(piece.size(), size - done));
    if (!use(piece, done)) {
      request.fail_for_bad_buffer();
      return false;
    }
    done += static_cast<std::uint32_t>(piece.size());
  }
  return true;
}

bool SendQueue::read(SendRequest& request, std::uint32_t offset, Bytes to) const {
  return for_each_piece(request, offset, to.size(), [&](Bytes piece, std::size_t at) {
    return copy_registered(&to[at], piece);
  });
}

bool SendQueue::write(SendRequest& request, std::uint32_t offset, ConstBytes from) const {
  return for_each_piece(request, offset, from.size(), [&](Bytes piece, std::size_t at) {
    return copy_registered(piece.data(), from.subspan(at, piece.size()));
  });
}

void SendQueue::complete_oldest() {
  adapter_state_.count(requests_[0].type, requests_[0].length);
  finish_oldest(spi::kSuccess);
}

void SendQueue::flush() {
  while (!requests_.empty()) {
    HRESULT failure = requests_[0].status;
    const bool denied_by_peer = failure == spi::kAccessViolation && !requests_[0].has_bad_buffer;
    if (denied_by_peer && adapter_state_.reports_remote_errors) failure = spi::kRemoteError;
    finish_oldest(failure == spi::kSuccess ? spi::kCanceled : failure);
  }
}

void SendQueue::finish_oldest(HRESULT status) {
  const SendRequest& request = requests_[0];
  if (status == spi::kSuccess && request.has(spi::kOpSilentSuccess)) {
    slots_->give_back();
  } else {
    // ND promises a length only for a receive, but verbs programs look at a read's too.
    const bool has_length = status == spi::kSuccess && request.type == spi::RequestType::kRead;
    completions_.push({.status = status,
                       .bytes = has_length ? request.length : 0,
                       .queue_pair_context = queue_pair_context_,
                       .request_context = request.context,
                       .type = request.type,
                       .atomic = request.atomic.kind,
                       .slots = slots_.get()});
  }
  requests_.pop();
}

}  // namespace ndverbs::soft
