#include "soft/queues/message_placer.hpp"

#include <algorithm>
#include <cstring>

#include "base/log.hpp"
#include "soft/queues/copy.hpp"

namespace ndverbs::soft {

MessagePlacer::MessagePlacer(ReceiveQueue& receives, ReceiveQueue::Waiter& waiter,
                             AdapterState& adapter_state, const DomainKeys& keys,
                             CompletionRing& completions, void* queue_pair_context)
    : receives_(receives),
      waiter_(waiter),
      adapter_state_(adapter_state),
      keys_(keys),
      completions_(completions),
      queue_pair_context_(queue_pair_context) {}

MessagePlacer::~MessagePlacer() { close(false); }

// A posted receive goes to a waiter at once, so there is no receive while a message is waiting.
bool MessagePlacer::begin() {
  if (!receives_.empty()) [[likely]] {
    claim();
    target_ = Target::kReceive;
    return true;
  }
  if (!adapter_state_.allows_late_receives || !unexpected_.begin({})) {
    failure_ = spi::kNoMemory;
    return false;
  }
  count_late_message();
  target_ = Target::kUnexpected;
  receives_.wait(waiter_);
  return true;
}

bool MessagePlacer::begin_unreliable() {
  if (target_ != Target::kReceive) return has_receive() && begin();
  filled_ = 0;
  return true;
}

Bytes MessagePlacer::space() {
  if (target_ == Target::kReceive) [[likely]]
    return receive_space();
  const Bytes space = unexpected_.space();
  if (space.empty()) failure_ = spi::kNoMemory;
  return space;
}

bool MessagePlacer::append(ConstBytes data) {
  return target_ == Target::kReceive ? copy_in(data) : copy_to_unexpected(data);
}

void MessagePlacer::advance(std::uint32_t count) {
  if (target_ == Target::kReceive) [[likely]] {
    filled_ += count;
  } else {
    unexpected_.advance(count);
  }
}

void MessagePlacer::finish(const ReceiveInfo& info) {
  if (std::exchange(target_, Target::kNone) == Target::kReceive) [[likely]] {
    complete(spi::kSuccess, info);
  } else {
    unexpected_.finish(info);
    ++waiting_messages_;
  }
}

bool MessagePlacer::defer_write(std::uint32_t key, std::uint64_t address, ConstBytes data) {
  return target_ != Target::kUnexpected &&
         unexpected_.begin({.address = address, .key = key, .is_write = true}) &&
         copy_to_unexpected(data);
}

bool MessagePlacer::deliver_unexpected() {
  bool delivered = deliver_message();
  while (delivered && is_waiting() && unexpected_.peek_oldest().is_write)
    delivered = deliver_write();
  if (!delivered) {
    close(false);
  } else if (is_waiting()) {
    receives_.wait(waiter_);
  }
  return delivered;
}

bool MessagePlacer::deliver_message() {
  const UnexpectedQueue::Entry& message = unexpected_.take_oldest();
  const bool whole = message.info.kind != ReceiveInfo::Kind::kUnfinished;
  if (!whole && target_ != Target::kUnexpected) {
    unexpected_.clear();  // The connection ended in the middle of it.
    return true;
  }
  claim();
  while (message.unread > 0) {
    if (!copy_in(unexpected_.read())) return false;
  }
  if (whole) {
    complete(spi::kSuccess, message.info);
    --waiting_messages_;
  } else {
    target_ = Target::kReceive;
  }
  unexpected_.pop();
  return true;
}

bool MessagePlacer::deliver_write() {
  const UnexpectedQueue::Entry& write = unexpected_.take_oldest();
  for (std::uint64_t address = write.address; write.unread > 0;) {
    const ConstBytes piece = unexpected_.read();
    const Bytes target = keys_.locate(write.key, address, piece.size(), kRemoteWrite);
    if (target.empty() || !place_write(target.data(), piece)) {
      base::warn(
          "a Write waited behind a message, and its region has gone. That ends the connection");
      failure_ = spi::kAccessViolation;
      return false;
    }
    address += piece.size();
  }
  unexpected_.pop();
  return true;
}

void MessagePlacer::close(bool keep_unexpected) {
  if (std::exchange(target_, Target::kNone) == Target::kReceive) {
    complete(spi::kCanceled);
  }
  if (!keep_unexpected) {
    unexpected_.clear();
    waiting_messages_ = 0;
    waiter_.stop_waiting();
  }
}

void MessagePlacer::cancel_receives() {
  while (!receives_.empty()) {
    claim();
    complete(spi::kCanceled);
  }
}

void MessagePlacer::claim() {
  receives_.claim(receive_);
  filled_ = 0;
}

// If the receive is full or its buffer is not registered, fails it and returns an empty span.
Bytes MessagePlacer::receive_space() {
  const Bytes space =
      DomainKeys(adapter_state_.keys, receives_.protection_domain())
          .locate({receive_.buffers.data(), receive_.buffer_count}, filled_, kLocalWrite);
  if (space.empty()) [[unlikely]] {
    fail_receive(filled_ == receive_.length ? spi::kDataOverrun : spi::kAccessViolation);
  }
  return space;
}

bool MessagePlacer::copy_in(ConstBytes data) {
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

bool MessagePlacer::copy_to_unexpected(ConstBytes data) {
  while (!data.empty()) {
    const Bytes space = unexpected_.space();
    if (space.empty()) {
      failure_ = spi::kNoMemory;
      return false;
    }
    const std::size_t count = std::min(space.size(), data.size());
    std::memcpy(space.data(), data.data(), count);
    unexpected_.advance(static_cast<std::uint32_t>(count));
    data = data.subspan(count);
  }
  return true;
}

void MessagePlacer::fail_receive(HRESULT status) {
  failure_ = status;
  target_ = Target::kNone;
  complete(status);
}

void MessagePlacer::complete(HRESULT status, const ReceiveInfo& info) {
  if (status == spi::kSuccess) adapter_state_.count(spi::RequestType::kReceive, filled_);
  const std::uint32_t written = info.is_datagram ? 0 : info.written;
  completions_.push({.status = status,
                     .bytes = status == spi::kSuccess ? filled_ + written : 0,
                     .queue_pair_context = queue_pair_context_,
                     .request_context = receive_.context,
                     .type = spi::RequestType::kReceive,
                     .receive_kind = info.kind,
                     .immediate = info.immediate,
                     .source_qpn = info.is_datagram ? info.source_qpn : kNoSource,
                     .slots = receive_.slots},
                    info.solicited);
}

}  // namespace ndverbs::soft
