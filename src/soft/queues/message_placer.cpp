#include "soft/queues/message_placer.hpp"

#include <algorithm>
#include <cstring>

#include "base/log.hpp"
#include "soft/queues/copy.hpp"

namespace ndverbs::soft {

Inbox::Inbox(ReceiveQueue& receives, ReceiveQueue::Waiter& waiter, Domain& domain,
             const DomainKeys& keys, CompletionRing& completions, void* queue_pair_context)
    : receives_(receives),
      waiter_(waiter),
      domain_(domain),
      keys_(keys),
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
  if (!domain_.allows_late_receives || !backlog_.begin({})) {
    failure_ = spi::kNoMemory;
    return false;
  }
  count_late_message();
  target_ = Target::kBacklog;
  receives_.wait(waiter_);
  return true;
}

Bytes Inbox::space() {
  if (target_ == Target::kReceive) [[likely]]
    return receive_space();
  const Bytes space = backlog_.space();
  if (space.empty()) failure_ = spi::kNoMemory;
  return space;
}

bool Inbox::append(ConstBytes data) {
  return target_ == Target::kReceive ? copy_in(data) : copy_to_backlog(data);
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
    ++waiting_messages_;
  }
}

bool Inbox::defer_write(std::uint32_t key, std::uint64_t address, ConstBytes data) {
  return target_ != Target::kBacklog &&
         backlog_.begin({.address = address, .key = key, .is_write = true}) &&
         copy_to_backlog(data);
}

bool Inbox::deliver_held() {
  bool delivered = deliver_message();
  while (delivered && is_waiting() && backlog_.peek_oldest().is_write) delivered = deliver_write();
  if (!delivered) {
    close(false);
  } else if (is_waiting()) {
    receives_.wait(waiter_);
  }
  return delivered;
}

bool Inbox::deliver_message() {
  const Backlog::Entry& message = backlog_.take_oldest();
  const bool whole = message.arrival.kind != Arrival::Kind::kUnfinished;
  if (!whole && target_ != Target::kBacklog) {
    backlog_.clear();  // The connection ended in the middle of it.
    return true;
  }
  claim();
  while (message.unread > 0) {
    if (!copy_in(backlog_.read())) return false;
  }
  if (whole) {
    complete(spi::kSuccess, message.arrival);
    --waiting_messages_;
  } else {
    target_ = Target::kReceive;
  }
  backlog_.pop();
  return true;
}

bool Inbox::deliver_write() {
  const Backlog::Entry& write = backlog_.take_oldest();
  for (std::uint64_t address = write.address; write.unread > 0;) {
    const ConstBytes piece = backlog_.read();
    const Bytes target = keys_.locate(write.key, address, piece.size(), kRemoteWrite);
    if (target.empty() || !place_write(target.data(), piece)) {
      base::warn(
          "a Write waited behind a message, and its region has gone. That ends the connection");
      failure_ = spi::kAccessViolation;
      return false;
    }
    address += piece.size();
  }
  backlog_.pop();
  return true;
}

void Inbox::close(bool keep_held) {
  if (std::exchange(target_, Target::kNone) == Target::kReceive) {
    complete(spi::kCanceled);
  }
  if (!keep_held) {
    backlog_.clear();
    waiting_messages_ = 0;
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
      DomainKeys(domain_.keys, receives_.protection_domain())
          .locate({receive_.buffers.data(), receive_.buffer_count}, filled_, kLocalWrite);
  if (space.empty()) [[unlikely]] {
    fail_receive(filled_ == receive_.length ? spi::kDataOverrun : spi::kAccessViolation);
  }
  return space;
}

bool Inbox::copy_in(ConstBytes data) {
  while (!data.empty()) {
    const Bytes space = receive_space();
    if (space.empty()) return false;
    const std::size_t count = std::min(space.size(), data.size());
    if (!copy_registered(space.data(), data.first(count))) [[unlikely]] {
      fail_receive(spi::kAccessViolation);
      return false;
    }
    filled_ += static_cast<std::uint32_t>(count);
    data = data.subspan(count);
  }
  return true;
}

bool Inbox::copy_to_backlog(ConstBytes data) {
  while (!data.empty()) {
    const Bytes space = backlog_.space();
    if (space.empty()) {
      failure_ = spi::kNoMemory;
      return false;
    }
    const std::size_t count = std::min(space.size(), data.size());
    std::memcpy(space.data(), data.data(), count);
    backlog_.advance(static_cast<std::uint32_t>(count));
    data = data.subspan(count);
  }
  return true;
}

void Inbox::fail_receive(HRESULT status) {
  failure_ = status;
  target_ = Target::kNone;
  complete(status);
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
