// Numbers a group's queue pairs, and finds one from the context in an ND result. That context is
// not a pointer, because a result may outlive its queue pair.
#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

namespace ndverbs::core {

class QueuePair;

class QueuePairTable {
 public:
  using Id = std::uint64_t;  // The queue pair's number in the top half, and below it the slot.

  // Numbers have 24 bits, as on the wire, and are given in turn throughout the library. So one
  // comes again only after all the others, and never while its queue pair is in this table.
  Id add(QueuePair& queue_pair);
  void remove(Id id) noexcept;

  // False for the context of a queue pair that is gone.
  bool find(const void* context, QueuePair*& found) const noexcept {
    const Slot& slot = slots_[slot_of(reinterpret_cast<Id>(context))];
    found = slot.queue_pair;
    return slot.id == reinterpret_cast<Id>(context);
  }
  // Null if the queue pair is gone.
  QueuePair* with_number(std::uint32_t number) const noexcept;

  static std::uint32_t number_in(const void* context) noexcept {
    return number_of(reinterpret_cast<Id>(context));
  }
  static std::uint32_t number_of(Id id) noexcept { return static_cast<std::uint32_t>(id >> 32); }

 private:
  static constexpr Id kFree = UINT64_MAX;

  struct alignas(32) Slot {
    Id id;
    QueuePair* queue_pair;
    std::size_t next_free;
  };

  static std::uint32_t slot_of(Id id) noexcept { return static_cast<std::uint32_t>(id); }

  std::vector<Slot> slots_{{kFree}};  // The first is never used, so a null context finds nothing.
  std::size_t first_free_ = 1;
  std::unordered_map<std::uint32_t, QueuePair*> by_number_;
};

}  // namespace ndverbs::core
