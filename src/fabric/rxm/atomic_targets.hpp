// The regions of a domain that peers may reach, by key. The adapter checks a Read or Write, but an
// atomic request is only a packet, so it is checked here. Thread-safe.
#pragma once

#include <unordered_map>

#include "os/mutex.hpp"
#include "rdm/engine.hpp"

namespace ndverbs::fabric::rxm {

class AtomicTargets {
 public:
  struct Region {
    std::uintptr_t start;
    std::size_t size;
    rdm::Host::Rights rights;
  };

  void add(std::uint64_t key, const Region& region);
  void remove(std::uint64_t key) noexcept;

  // Implements rdm::Host::with_targets().
  bool run(std::span<const rdm::RemoteBuffer> targets, rdm::Host::Rights rights,
           const std::function<void()>& action) noexcept;

 private:
  os::Mutex mutex_;
  std::unordered_map<std::uint64_t, Region> regions_;
};

}  // namespace ndverbs::fabric::rxm
