#include "soft/queues/backlog.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <new>
#include <utility>

namespace ndverbs::soft {
namespace {

constexpr std::size_t kChunkBytes = std::size_t{32} * 1024;
constexpr std::size_t kRecordBytes = sizeof(Backlog::Message);
static_assert(kChunkBytes % kRecordBytes == 0);

// Records are aligned to their size, so none straddles two chunks.
std::size_t next_record(std::size_t position) {
  return (position + kRecordBytes - 1) / kRecordBytes * kRecordBytes;
}

}  // namespace

struct Backlog::Chunk {
  Chunk* next = nullptr;
  std::array<std::byte, kChunkBytes> bytes;
};

bool Backlog::begin() {
  write_at_ = next_record(write_at_);
  if (!make_room()) return false;
  newest_ = new (&last_->bytes[write_at_]) Message;
  write_at_ += kRecordBytes;
  bytes_ += kRecordBytes;
  ++messages_;
  return true;
}

Bytes Backlog::space() { return make_room() ? Bytes(last_->bytes).subspan(write_at_) : Bytes(); }

void Backlog::advance(std::uint32_t count) {
  newest_->unread += count;
  write_at_ += count;
  bytes_ += count;
}

const Backlog::Message& Backlog::oldest() {
  if (!std::exchange(reading_, true)) {
    read_at_ = next_record(read_at_);
    drop_spent_chunk();
    std::memcpy(&oldest_, &first_->bytes[read_at_], kRecordBytes);
    read_at_ += kRecordBytes;
  }
  return oldest_;
}

ConstBytes Backlog::read() {
  drop_spent_chunk();
  const std::size_t count = std::min<std::size_t>(oldest_.unread, kChunkBytes - read_at_);
  oldest_.unread -= static_cast<std::uint32_t>(count);
  bytes_ -= count;
  return ConstBytes(first_->bytes).subspan(std::exchange(read_at_, read_at_ + count), count);
}

void Backlog::pop() {
  reading_ = false;
  bytes_ -= kRecordBytes;
  if (--messages_ == 0) {
    // One chunk stays, so a client that is always a little late does not allocate each time.
    while (first_ != last_) {
      delete std::exchange(first_, first_->next);
    }
    read_at_ = write_at_ = 0;
  }
}

void Backlog::clear() {
  while (first_ != nullptr) {
    delete std::exchange(first_, first_->next);
  }
  last_ = nullptr;
  read_at_ = write_at_ = messages_ = bytes_ = 0;
  reading_ = false;
}

bool Backlog::make_room() {
  if (last_ != nullptr && write_at_ < kChunkBytes) return true;
  auto* chunk = new (std::nothrow) Chunk;
  if (chunk == nullptr) return false;
  (last_ == nullptr ? first_ : last_->next) = chunk;
  last_ = chunk;
  write_at_ = 0;
  return true;
}

void Backlog::drop_spent_chunk() {
  if (read_at_ == kChunkBytes) {
    delete std::exchange(first_, first_->next);
    read_at_ = 0;
  }
}

}  // namespace ndverbs::soft
