#include "core/queue/queue_pair_table.hpp"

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

void QueuePairTable::grow() {
  // The first slot is never used, so that a null context finds nothing.
  const std::size_t used = arrays_.empty() ? 1 : arrays_.back().size();
  std::vector<Slot> larger(2 * used);
  for (std::size_t index = 1; index < used; ++index) {
    larger[index].id = arrays_.back()[index].id.load();
    larger[index].queue_pair = arrays_.back()[index].queue_pair;
  }
  free_slots_.reserve(larger.size());
  slots_ = arrays_.emplace_back(std::move(larger)).data();
  for (std::size_t index = used; index < 2 * used; ++index)
    free_slots_.push_back(static_cast<std::uint32_t>(index));
}

QueuePairTable::Id QueuePairTable::add(QueuePair& queue_pair) {
  const os::Guard guard(mutex_);
  if (free_slots_.empty()) grow();
  std::uint32_t number = next_queue_pair_number();
  while (!by_number_.emplace(number, &queue_pair).second) number = next_queue_pair_number();
  const Id id = Id{number} << 32 | free_slots_.back();
  free_slots_.pop_back();
  Slot& slot = arrays_.back()[slot_of(id)];
  slot.queue_pair = &queue_pair;
  slot.id = id;
  return id;
}

// The adapter may have chosen a number that another queue pair had while it was being made.
void QueuePairTable::forget_number(Id id) noexcept {
  const auto found = by_number_.find(number_of(id));
  if (found != by_number_.end() && found->second == arrays_.back()[slot_of(id)].queue_pair)
    by_number_.erase(found);
}

QueuePairTable::Id QueuePairTable::renumber(Id id, std::uint32_t number) {
  const os::Guard guard(mutex_);
  Slot& slot = arrays_.back()[slot_of(id)];
  forget_number(id);
  by_number_[number] = slot.queue_pair;
  return slot.id = Id{number} << 32 | slot_of(id);
}

void QueuePairTable::remove(Id id) noexcept {
  const os::Guard guard(mutex_);
  forget_number(id);
  arrays_.back()[slot_of(id)].id = kFree;
  free_slots_.push_back(slot_of(id));
}

QueuePair* QueuePairTable::with_number(std::uint32_t number) const noexcept {
  const os::Guard guard(mutex_);
  const auto found = by_number_.find(number);
  return found != by_number_.end() ? found->second : nullptr;
}

}  // namespace ndverbs::core
