#include "soft/queues/unexpected_queue.hpp"

#include <algorithm>
#include <atomic>
#include <bit>
#include <new>
#include <utility>

namespace ndverbs::soft {
namespace {

// A new chunk is about as large as the queue's contents, so a queue that holds little and never
// empties costs little. A queue may always hold kSmallestChunk bytes, whatever the others hold.
constexpr std::size_t kSmallestChunk = 256;
constexpr std::size_t kLargestChunk = std::size_t{32} * 1024;
constexpr std::size_t kRecordBytes = sizeof(UnexpectedQueue::Entry);
static_assert(kSmallestChunk % kRecordBytes == 0);

// This part of the budget is for queues that are still small, so that large ones cannot take all.
constexpr std::size_t kReservedBytes = std::size_t{16} << 20U;
constexpr std::size_t kSmallQueue = std::size_t{32} * 1024;
// Below this total an emptied queue keeps a chunk, so that a client that is always a little late
// does not allocate each time.
constexpr std::size_t kIdleBytes = std::size_t{8} << 20U;

std::atomic<std::size_t> process_chunk_bytes{0};

std::size_t excess(std::size_t amount, std::size_t bound) {
  return amount - std::min(amount, bound);
}

// Records are aligned to their size, so none straddles two chunks.
std::size_t next_record(std::size_t position) {
  return (position + kRecordBytes - 1) / kRecordBytes * kRecordBytes;
}

}  // namespace

// A chunk's bytes follow this header in memory.
struct UnexpectedQueue::Chunk {
  Bytes bytes() { return {reinterpret_cast<std::byte*>(this + 1), size}; }

  std::size_t size;
  Chunk* next = nullptr;
};

// A queue may hold as much as is left of the shared part of the budget. So a single queue reaches
// its limit, and each of several leaves as much for the others as it has taken.
std::size_t UnexpectedQueue::room(std::size_t limit) const {
  const std::size_t budget = (2 * std::max(limit, kDefaultLimit)) + kReservedBytes;
  const std::size_t left = excess(budget, process_bytes());
  const std::size_t share = std::max(excess(left, kReservedBytes), std::min(left, kSmallQueue));
  return excess(std::max(std::min(share, limit), kSmallestChunk), bytes_);
}

std::size_t UnexpectedQueue::process_bytes() {
  return process_chunk_bytes.load(std::memory_order_relaxed);
}

bool UnexpectedQueue::begin(const Entry& entry) {
  write_at_ = next_record(write_at_);
  if (!make_room()) return false;
  newest_ = new (&last_->bytes()[write_at_]) Entry(entry);
  write_at_ += kRecordBytes;
  bytes_ += kRecordBytes;
  ++added_;
  return true;
}

Bytes UnexpectedQueue::space() { return make_room() ? last_->bytes().subspan(write_at_) : Bytes(); }

void UnexpectedQueue::advance(std::uint32_t count) {
  newest_->unread += count;
  write_at_ += count;
  bytes_ += count;
}

const UnexpectedQueue::Entry& UnexpectedQueue::peek_oldest() {
  read_at_ = next_record(read_at_);
  drop_spent_chunk();
  return *std::launder(reinterpret_cast<const Entry*>(&first_->bytes()[read_at_]));
}

const UnexpectedQueue::Entry& UnexpectedQueue::take_oldest() {
  oldest_ = peek_oldest();
  read_at_ += kRecordBytes;
  return oldest_;
}

ConstBytes UnexpectedQueue::read() {
  drop_spent_chunk();
  const std::size_t count = std::min<std::size_t>(oldest_.unread, first_->size - read_at_);
  oldest_.unread -= static_cast<std::uint32_t>(count);
  bytes_ -= count;
  return first_->bytes().subspan(std::exchange(read_at_, read_at_ + count), count);
}

void UnexpectedQueue::pop() {
  bytes_ -= kRecordBytes;
  if (++removed_ != added_) return;
  while (first_ != last_) drop_first_chunk();
  read_at_ = write_at_ = 0;
  if (process_bytes() > kIdleBytes) clear();
}

void UnexpectedQueue::clear() {
  while (first_ != nullptr) drop_first_chunk();
  last_ = nullptr;
  read_at_ = write_at_ = bytes_ = 0;
  removed_ = added_;
}

bool UnexpectedQueue::make_room() {
  if (last_ != nullptr && write_at_ < last_->size) return true;
  const std::size_t size = std::clamp(std::bit_floor(bytes_), kSmallestChunk, kLargestChunk);
  void* const memory = ::operator new(sizeof(Chunk) + size, std::nothrow);
  if (memory == nullptr) return false;
  process_chunk_bytes.fetch_add(size, std::memory_order_relaxed);
  auto* const chunk = new (memory) Chunk{size};
  (last_ == nullptr ? first_ : last_->next) = chunk;
  last_ = chunk;
  write_at_ = 0;
  return true;
}

void UnexpectedQueue::drop_first_chunk() {
  process_chunk_bytes.fetch_sub(first_->size, std::memory_order_relaxed);
  ::operator delete(std::exchange(first_, first_->next));
}

void UnexpectedQueue::drop_spent_chunk() {
  if (read_at_ == first_->size) {
    drop_first_chunk();
    read_at_ = 0;
  }
}

}  // namespace ndverbs::soft
