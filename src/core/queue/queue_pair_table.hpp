// Numbers a group's queue pairs, and finds one from the context in an ND result. That context is
// not a pointer, because a result may outlive its queue pair. Thread-safe.
#pragma once

#include <atomic>
#include <cstdint>
#include <unordered_map>
#include <vector>

#include "os/mutex.hpp"

namespace ndverbs::core {

class QueuePair;

class QueuePairTable {
 public:
  using Id = std::uint64_t;  // The queue pair's number in the top half, and below it the slot.

  QueuePairTable() { grow(); }

  // Numbers have 24 bits, as on the wire, and are given in turn throughout the library. So one
  // comes again only after all the others, and never while its queue pair is in this table.
  Id add(QueuePair& queue_pair);
  // Gives a queue pair that has no results yet the number that its adapter has chosen.
  Id renumber(Id id, std::uint32_t number);
  void remove(Id id) noexcept;

  // False for the context of a queue pair that is gone. It takes no lock: the caller holds that of
  // the completion queue that gave the result, without which the queue pair cannot be removed.
  bool find(const void* context, QueuePair*& found) const noexcept {
    const auto id = reinterpret_cast<Id>(context);
    const Slot& slot = slots_.load(std::memory_order_acquire)[slot_of(id)];
    if (slot.id.load(std::memory_order_relaxed) != id) return false;
    found = slot.queue_pair;
    return true;
  }
  // Null if the queue pair is gone.
  QueuePair* with_number(std::uint32_t number) const noexcept;

  static std::uint32_t number_in(const void* context) noexcept {
    return number_of(reinterpret_cast<Id>(context));
  }
  static std::uint32_t number_of(Id id) noexcept { return static_cast<std::uint32_t>(id >> 32); }

 private:
  static constexpr Id kFree = UINT64_MAX;

  struct Slot {
    std::atomic<Id> id{kFree};
    QueuePair* queue_pair = nullptr;
  };

  static std::uint32_t slot_of(Id id) noexcept { return static_cast<std::uint32_t>(id); }
  void grow();
  void forget_number(Id id) noexcept;

  std::atomic<Slot*> slots_{nullptr};
  mutable os::Mutex mutex_;
  // The last array is slots_. The earlier ones are kept, since find() may still be reading them.
  std::vector<std::vector<Slot>> arrays_;
  std::vector<std::uint32_t> free_slots_;
  std::unordered_map<std::uint32_t, QueuePair*> by_number_;
};

}  // namespace ndverbs::core
