// Completion queues and connections that share one data-path lock. Keys are the business of a
// ProtectionDomain.
#pragma once

#include <memory>

#include "core/device/adapter.hpp"
#include "core/device/software_notice.hpp"
#include "core/queue/data_lock.hpp"
#include "core/queue/queue_pair_table.hpp"

namespace ndverbs::core {

// Whether queue pairs remember what is posted. With records, unwanted completions are dropped here,
// and whatever is posted at a close completes as cancelled: libfabric's rules. Without them ND
// carries the program's context and flags, and a close discards: the rules of verbs.
// kReceives has those rules too, and notes each receive so that its length can be checked.
enum class Records : std::uint8_t { kNone, kReceives, kKept };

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
  bool records_receives() const noexcept { return records_ != Records::kNone; }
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
