// Completion queues and connections that share one data-path lock. A domain isolates nothing: keys
// work throughout an adapter.
#pragma once

#include <memory>
#include <vector>

#include "core/adapter.hpp"
#include "core/data_lock.hpp"
#include "core/software_notice.hpp"

namespace ndverbs::core {

class QueuePair;

// Finds a queue pair from the context in an ND result. That is a number rather than a pointer,
// because a result may outlive its queue pair.
class QueuePairTable {
 public:
  using Id = std::uint64_t;  // The slot in the top half, and below it a count of the slot's uses.

  Id add(QueuePair& queue_pair) {
    if (first_free_ == slots_.size())
      slots_.push_back({first_free_ << 32, nullptr, first_free_ + 1});
    Slot& slot = slots_[first_free_];
    first_free_ = slot.next_free;
    slot.queue_pair = &queue_pair;
    return slot.id;
  }

  void remove(Id id) noexcept {
    const Id next_use = Id{index_of(id)} << 32 | static_cast<std::uint32_t>(id + 1);
    slots_[index_of(id)] = {next_use, nullptr, first_free_};
    first_free_ = index_of(id);
  }

  // False for the context of a queue pair that is gone.
  bool find(const void* context, QueuePair*& found) const noexcept {
    const Slot& slot = slots_[number_in(context)];
    found = slot.queue_pair;
    return slot.id == reinterpret_cast<Id>(context);
  }

  static std::uint32_t number_in(const void* context) noexcept {
    return index_of(reinterpret_cast<Id>(context));
  }
  static std::uint32_t index_of(Id id) noexcept { return static_cast<std::uint32_t>(id >> 32); }

 private:
  struct alignas(32) Slot {
    Id id;
    QueuePair* queue_pair;
    std::size_t next_free;
  };

  std::vector<Slot> slots_{{UINT64_MAX}};  // No queue pair has the number 0.
  std::size_t first_free_ = 1;
};

// Whether queue pairs remember what is posted. With records, unwanted completions are dropped here,
// and whatever is posted at a close completes as cancelled: libfabric's rules. Without them ND
// carries the program's context and flags, and a close discards: the rules of verbs.
enum class Records : bool { kNone, kKept };

class Domain {
 public:
  Domain(Device device, bool thread_safe, Records records)
      : lock_(thread_safe),
        records_(records),
        device_(std::move(device)),
        adapter_(Adapter::open(device_)) {
    announce_software(device_, *adapter_);
  }

  const Device& device() const noexcept { return device_; }
  const std::shared_ptr<Adapter>& adapter() const noexcept { return adapter_; }
  bool keeps_records() const noexcept { return records_ == Records::kKept; }
  DataLock& lock() noexcept { return lock_; }
  QueuePairTable& queue_pairs() noexcept { return queue_pairs_; }

 private:
  DataLock lock_;
  Records records_;
  QueuePairTable queue_pairs_;
  Device device_;
  std::shared_ptr<Adapter> adapter_;
};

}  // namespace ndverbs::core
