#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "soft/wire/bytes.hpp"
#include "spi/nd.hpp"

namespace ndverbs::soft {

using Rights = std::uint32_t;
inline constexpr Rights kLocalRead = 1;
inline constexpr Rights kLocalWrite = 2;
inline constexpr Rights kRemoteRead = 4;
inline constexpr Rights kRemoteWrite = 8;
inline constexpr Rights kRemoteAtomic = 16;

// The client's number for a protection domain.
using ProtectionDomain = std::uint64_t;

enum class Access : std::uint8_t { kGranted, kUnknownKey, kOutOfBounds, kForbidden };

// The registered memory of one adapter instance. Every use of memory looks its key up afresh, so
// memory whose key is gone is never touched again.
class KeyTable {
 public:
  // `random` gives unpredictable numbers. All 32 bits of a key are random, and a key is never zero.
  explicit KeyTable(std::function<std::uint32_t()> random);

  std::uint32_t add(const void* start, std::size_t length, Rights rights,
                    ProtectionDomain domain = 0);
  void remove(std::uint32_t key);

  [[nodiscard]] Access check(std::uint32_t key, std::uint64_t address, std::uint64_t length,
                             Rights wanted, ProtectionDomain domain = 0) const {
    const Grant& grant = grants_[key & mask_];
    if (grant.key != key || key == 0 || grant.domain != domain) return Access::kUnknownKey;
    if ((grant.rights & wanted) != wanted) return Access::kForbidden;
    // An address below the start wraps to an offset past any length.
    const std::uint64_t offset = address - grant.start;
    return offset <= grant.length && length <= grant.length - offset ? Access::kGranted
                                                                     : Access::kOutOfBounds;
  }

 private:
  static constexpr std::uint32_t kFirstSize = 64;

  struct Grant {
    std::uint32_t key = 0;
    Rights rights = 0;
    std::uint64_t start = 0;
    std::uint64_t length = 0;
    ProtectionDomain domain = 0;
  };

  void grow();

  std::function<std::uint32_t()> random_;
  std::vector<Grant> grants_;  // Indexed by the low bits of the key, and at most half full.
  // Which grants are in use. Small enough to stay in cache while add() searches.
  std::vector<bool> taken_;
  std::uint32_t mask_ = kFirstSize - 1;
  std::size_t count_ = 0;
};

// The keys of one protection domain, which are all that a queue can use.
class DomainKeys {
 public:
  explicit DomainKeys(const KeyTable& table, ProtectionDomain domain = 0)
      : table_(table), domain_(domain) {}

  [[nodiscard]] ProtectionDomain domain() const { return domain_; }
  void set_domain(ProtectionDomain domain) { domain_ = domain; }

  [[nodiscard]] Access check(std::uint32_t key, std::uint64_t address, std::uint64_t length,
                             Rights wanted) const {
    return table_.check(key, address, length, wanted, domain_);
  }

  // The memory that a peer names, or an empty span if check() denies access.
  [[nodiscard]] Bytes locate(std::uint32_t key, std::uint64_t address, std::size_t length,
                             Rights wanted) const {
    if (check(key, address, length, wanted) != Access::kGranted) return {};
    return {reinterpret_cast<std::byte*>(static_cast<std::uintptr_t>(address)), length};
  }

  // From `offset` in a request's buffers to the end of the buffer that holds it. Nothing if the
  // offset is past them all, or if that buffer is not registered.
  [[nodiscard]] Bytes locate(std::span<const spi::Sge> buffers, std::uint32_t offset,
                             Rights wanted) const {
    for (const spi::Sge& buffer : buffers) {
      if (offset < buffer.length) {
        return locate(buffer.token, reinterpret_cast<std::uintptr_t>(buffer.buffer) + offset,
                      buffer.length - offset, wanted);
      }
      offset -= buffer.length;
    }
    return {};
  }

 private:
  const KeyTable& table_;
  ProtectionDomain domain_;
};

}  // namespace ndverbs::soft
