// Registered buffers of one packet each.
#pragma once

#include <deque>

#include "core/memory/memory_region.hpp"
#include "fabric/domain.hpp"
#include "rdm/wire.hpp"

namespace ndverbs::fabric::rxm {

// A free list that hands out the buffer that was last given back, which is still in the cache.
// Pages that no packet has reached stay untouched.
class PacketBuffers {
 public:
  PacketBuffers(Domain& domain, core::Access access) noexcept : domain_(domain), access_(access) {}

  NDVERBS_COLD void grow(std::size_t count) {
    free_.reserve(size_ + count);
    const Block& block = blocks_.emplace_back(domain_, count * rdm::kMaxPacket, access_);
    size_ += count;
    while (count-- != 0) {
      free_.push_back({block.bytes.get() + count * rdm::kMaxPacket, rdm::kMaxPacket,
                       block.region.local_token()});
    }
  }

  std::size_t size() const noexcept { return size_; }
  bool has_free() const noexcept { return !free_.empty(); }
  // The buffer that take() will return.
  const spi::Sge& next() const noexcept { return free_.back(); }
  spi::Sge take() noexcept {
    const spi::Sge buffer = free_.back();
    free_.pop_back();
    return buffer;
  }
  void give_back(const spi::Sge& buffer) noexcept { free_.push_back(buffer); }

 private:
  struct Block {
    Block(Domain& domain, std::size_t size, core::Access access)
        : bytes(std::make_unique_for_overwrite<std::byte[]>(size)),
          region(domain.core().adapter(), domain.pd(), bytes.get(), size, access) {}

    std::unique_ptr<std::byte[]> bytes;
    core::MemoryRegion region;
  };

  Domain& domain_;
  core::Access access_;
  std::deque<Block> blocks_;
  std::vector<spi::Sge> free_;
  std::size_t size_ = 0;
};

}  // namespace ndverbs::fabric::rxm
