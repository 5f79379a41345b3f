#pragma once

#include <cstddef>

#include "soft/iwarp/terminate.hpp"
#include "soft/queues/slot_ring.hpp"

namespace ndverbs::soft::iwarp {

// A copy of the rest of an FPDU that the socket took only in part, with room for a Terminate or a
// closing Read after it. Thanks to the copy, an FPDU that has begun needs neither its request nor
// the client's memory.
class PartialFpdu {
 public:
  [[nodiscard]] bool empty() const { return start_ == end_; }
  [[nodiscard]] ConstBytes bytes() const { return {storage_.get() + start_, end_ - start_}; }

  std::byte* space() { return storage_.get() + end_; }
  void grow(std::size_t count) { end_ += count; }

  void consume(std::size_t count) {
    start_ += count;
    if (empty()) {
      start_ = end_ = 0;
    }
  }

 private:
  RawMemory storage_ = allocate_raw(kMaxFpduLimit + kLongestTerminate);
  std::size_t start_ = 0;
  std::size_t end_ = 0;
};

}  // namespace ndverbs::soft::iwarp
