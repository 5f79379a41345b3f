#pragma once

#include <cstddef>
#include <cstdint>

#include "os/platform.hpp"
#include "soft/queues/receive_info.hpp"
#include "soft/wire/bytes.hpp"

namespace ndverbs::soft {

// Unexpected messages, which arrived before their receives, and the Writes that followed them,
// oldest first. The newest may still be arriving. They are packed into a chain of chunks, so memory
// use follows the contents. All unexpected queues of the process share one budget.
class UnexpectedQueue {
 public:
  struct alignas(8) Entry {
    std::uint64_t address = 0;  // With `key`, the target of a Write.
    std::uint32_t key = 0;
    std::uint32_t unread = 0;
    ReceiveInfo info{.kind = ReceiveInfo::Kind::kUnfinished};
    bool is_write = false;
  };

  static constexpr std::size_t kDefaultLimit = std::size_t{16} << 20U;

  UnexpectedQueue() = default;
  UnexpectedQueue(const UnexpectedQueue&) = delete;
  UnexpectedQueue& operator=(const UnexpectedQueue&) = delete;
  ~UnexpectedQueue() { clear(); }

  [[nodiscard]] bool empty() const { return added_ == removed_; }
  // Includes each entry's record, so that empty messages count too.
  [[nodiscard]] std::size_t bytes() const { return bytes_; }
  // How many more bytes the queue should take, if it may hold `limit`. Never zero while it is
  // empty.
  [[nodiscard]] std::size_t room(std::size_t limit) const;
  // The memory that all unexpected queues of the process have taken.
  [[nodiscard]] static std::size_t process_bytes();
  // How many entries have ever been added, and removed.
  [[nodiscard]] std::uint64_t added() const { return added_; }
  [[nodiscard]] std::uint64_t removed() const { return removed_; }

  // Adding an entry. begin() gives false, and space() nothing, if memory has run out.
  NDVERBS_OUTLINE bool begin(const Entry& entry);
  Bytes space();
  void advance(std::uint32_t count);
  void finish(const ReceiveInfo& info) { newest_->info = info; }

  // Taking the oldest entry: take_oldest(), read() until that has nothing unread, then pop().
  const Entry& peek_oldest();
  const Entry& take_oldest();
  ConstBytes read();
  void pop();

  void clear();

 private:
  struct Chunk;

  NDVERBS_OUTLINE bool make_room();
  void drop_first_chunk();
  void drop_spent_chunk();

  Chunk* first_ = nullptr;
  Chunk* last_ = nullptr;
  std::size_t read_at_ = 0;   // In the first chunk.
  std::size_t write_at_ = 0;  // In the last chunk.
  Entry* newest_ = nullptr;
  Entry oldest_;  // A copy, since its chunk may be freed before all its bytes are read.
  std::uint64_t added_ = 0;
  std::uint64_t removed_ = 0;
  std::size_t bytes_ = 0;
};

}  // namespace ndverbs::soft
