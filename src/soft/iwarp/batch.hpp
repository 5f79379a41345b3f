#pragma once

#include <array>
#include <cstddef>
#include <span>

#include "soft/wire/bytes.hpp"

namespace ndverbs::soft::iwarp {

// The bytes of one gathered write: some copied here, some left where they are. It lasts only for
// that write, so all connections of an adapter share one.
class Batch {
 public:
  static constexpr std::size_t kStorageBytes = std::size_t{384} * 1024;
  static constexpr std::size_t kMaxSlices = 1024;

  // How far the batch has grown.
  struct Mark {
    std::size_t stored = 0;
    std::size_t slices = 0;
    std::size_t run_start = 0;  // Stored bytes from here on are not yet in a slice.
    std::size_t bytes = 0;
  };

  [[nodiscard]] Mark mark() const { return at_; }
  void rewind(const Mark& mark) { at_ = mark; }
  [[nodiscard]] std::size_t bytes() const { return at_.bytes; }
  [[nodiscard]] bool has_room(std::size_t bytes, std::size_t slices) const {
    return at_.stored + bytes <= kStorageBytes && at_.slices + slices < kMaxSlices;
  }

  std::byte* extend(std::size_t count) {
    std::byte* const place = storage_.data() + at_.stored;
    at_.stored += count;
    at_.bytes += count;
    return place;
  }

  void refer(ConstBytes data) {
    end_run();
    slices_[at_.slices++] = data;
    at_.bytes += data.size();
  }

  std::span<const ConstBytes> slices() {
    end_run();
    return {slices_.data(), at_.slices};
  }

 private:
  void end_run() {
    if (at_.stored > at_.run_start) {
      slices_[at_.slices++] = {storage_.data() + at_.run_start, at_.stored - at_.run_start};
      at_.run_start = at_.stored;
    }
  }

  Mark at_;
  std::array<ConstBytes, kMaxSlices> slices_;
  std::array<std::byte, kStorageBytes> storage_;
};

}  // namespace ndverbs::soft::iwarp
