#include "core/queue/queue_pair_table.hpp"

#include <atomic>

namespace ndverbs::core {
namespace {

// InfiniBand keeps 0 and 1 for management, and the last number for multicast.
constexpr std::uint32_t kFirstNumber = 2;
constexpr std::uint32_t kMulticastNumber = 0xFFFFFF;

std::uint32_t next_queue_pair_number() noexcept {
  static std::atomic<std::uint64_t> given{0};
  return kFirstNumber + static_cast<std::uint32_t>(given++ % (kMulticastNumber - kFirstNumber));
}

}  // namespace

QueuePairTable::Id QueuePairTable::add(QueuePair& queue_pair) {
  if (first_free_ == slots_.size()) slots_.push_back({kFree, nullptr, first_free_ + 1});
  std::uint32_t number = next_queue_pair_number();
  while (!by_number_.emplace(number, &queue_pair).second) number = next_queue_pair_number();
  Slot& slot = slots_[first_free_];
  slot.id = Id{number} << 32 | first_free_;
  slot.queue_pair = &queue_pair;
  first_free_ = slot.next_free;
  return slot.id;
}

void QueuePairTable::remove(Id id) noexcept {
  by_number_.erase(number_of(id));
  slots_[slot_of(id)] = {kFree, nullptr, first_free_};
  first_free_ = slot_of(id);
}

QueuePair* QueuePairTable::with_number(std::uint32_t number) const noexcept {
  const auto found = by_number_.find(number);
  return found != by_number_.end() ? found->second : nullptr;
}

}  // namespace ndverbs::core
