#include "soft/queues/inbox.hpp"

#include <algorithm>
#include <cstring>

namespace ndverbs::soft {

Inbox::Inbox(ReceiveQueue& receives, ReceiveQueue::Waiter& waiter, Domain& domain,
             CompletionRing& completions, void* queue_pair_context)
    : receives_(receives),
      waiter_(waiter),
      domain_(domain),
      completions_(completions),
      queue_pair_context_(queue_pair_context) {}

Inbox::~Inbox() { close(false); }

// A posted receive goes to a waiter at once, so the queue is empty whenever the backlog is not.
bool Inbox::begin() {
  if (!receives_.empty()) [[likely]] {
    claim();
    target_ = Target::kReceive;
    return true;
  }
  if (!domain_.allows_late_receives || !backlog_.begin()) {
    failure_ = spi::kNoMemory;
    return false;
  }
  ++domain_.late_messages;
  target_ = Target::kBacklog;
  receives_.wait(waiter_);
  return true;
}

Bytes Inbox::space() {
  if (target_ == Target::kReceive) [[likely]] {
    const Bytes space = receive_space();
    if (space.empty()) {
      target_ = Target::kNone;
    }
    return space;
  }
  const Bytes space = backlog_.space();
  if (space.empty()) {
    failure_ = spi::kNoMemory;
  }
  return space;
}

void Inbox::advance(std::uint32_t count) {
  if (target_ == Target::kReceive) [[likely]] {
    filled_ += count;
  } else {
    backlog_.advance(count);
  }
}

void Inbox::finish(const Arrival& arrival) {
  if (std::exchange(target_, Target::kNone) == Target::kReceive) [[likely]] {
    complete(spi::kSuccess, arrival);
  } else {
    backlog_.finish(arrival);
  }
}

bool Inbox::deliver_held() {
  const Backlog::Message& message = backlog_.oldest();
  const bool whole = message.arrival.kind != Arrival::Kind::kUnfinished;
  if (!whole && target_ != Target::kBacklog) {
    backlog_.clear();  // The connection ended in the middle of it.
    return true;
  }
  claim();
  while (message.unread > 0) {
    if (!copy_in(backlog_.read())) {
      close(false);
      return false;
    }
  }
  if (whole) {
    complete(spi::kSuccess, message.arrival);
  } else {
    target_ = Target::kReceive;
  }
  backlog_.pop();
  if (!backlog_.empty()) {
    receives_.wait(waiter_);
  }
  return true;
}

void Inbox::close(bool keep_held) {
  if (std::exchange(target_, Target::kNone) == Target::kReceive) {
    complete(spi::kCanceled);
  }
  if (!keep_held) {
    backlog_.clear();
    receives_.stop_waiting(waiter_);
  }
}

void Inbox::cancel_receives() {
  while (!receives_.empty()) {
    claim();
    complete(spi::kCanceled);
  }
}

void Inbox::claim() {
  receives_.claim(receive_);
  filled_ = 0;
}

// Ends the receive with the reason if it has no more room.
Bytes Inbox::receive_space() {
  const Bytes space =
      domain_.keys.locate({receive_.buffers.data(), receive_.buffer_count}, filled_, kLocalWrite);
  if (space.empty()) [[unlikely]] {
    failure_ = filled_ == receive_.length ? spi::kDataOverrun : spi::kAccessViolation;
    complete(failure_);
  }
  return space;
}

bool Inbox::copy_in(ConstBytes data) {
  while (!data.empty()) {
    const Bytes space = receive_space();
    if (space.empty()) return false;
    const std::size_t count = std::min(space.size(), data.size());
    std::memcpy(space.data(), data.data(), count);
    filled_ += static_cast<std::uint32_t>(count);
    data = data.subspan(count);
  }
  return true;
}

void Inbox::complete(HRESULT status, const Arrival& arrival) {
  if (status == spi::kSuccess) domain_.count(spi::RequestType::kReceive, filled_);
  completions_.push({.status = status,
                     .bytes = status == spi::kSuccess ? filled_ + arrival.written : 0,
                     .queue_pair_context = queue_pair_context_,
                     .request_context = receive_.context,
                     .type = spi::RequestType::kReceive,
                     .arrival = arrival.kind,
                     .immediate = arrival.immediate,
                     .slots = receive_.slots},
                    arrival.solicited);
}

}  // namespace ndverbs::soft
