#pragma once

#include <cstddef>
#include <cstdint>

#include "soft/queues/arrival.hpp"
#include "soft/wire/bytes.hpp"

namespace ndverbs::soft {

// Messages that arrived before their receives, oldest first. The newest may still be arriving.
// They are packed into a chain of chunks, so memory follows what is held.
class Backlog {
 public:
  struct Message {
    std::uint32_t unread = 0;
    Arrival arrival{.kind = Arrival::Kind::kUnfinished};
  };

  Backlog() = default;
  Backlog(const Backlog&) = delete;
  Backlog& operator=(const Backlog&) = delete;
  ~Backlog() { clear(); }

  [[nodiscard]] bool empty() const { return messages_ == 0; }
  // Includes each message's record, so that empty messages count too.
  [[nodiscard]] std::size_t bytes() const { return bytes_; }

  // Adding a message. begin() gives false, and space() nothing, if memory has run out.
  bool begin();
  Bytes space();
  void advance(std::uint32_t count);
  void finish(const Arrival& arrival) { newest_->arrival = arrival; }

  // Taking the oldest message: read() until it has nothing unread, then pop().
  const Message& oldest();
  ConstBytes read();
  void pop();

  void clear();

 private:
  struct Chunk;

  bool make_room();
  void drop_spent_chunk();

  Chunk* first_ = nullptr;
  Chunk* last_ = nullptr;
  std::size_t read_at_ = 0;   // In the first chunk.
  std::size_t write_at_ = 0;  // In the last chunk.
  Message* newest_ = nullptr;
  Message oldest_;  // A copy, since its chunk may go before the message ends.
  bool reading_ = false;
  std::size_t messages_ = 0;
  std::size_t bytes_ = 0;
};

}  // namespace ndverbs::soft
