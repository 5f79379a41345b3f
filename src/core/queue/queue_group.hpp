// Completion queues and queue pairs that share an adapter and a table of numbers. It is not a
// protection domain.
#pragma once

#include <memory>

#include "core/device/adapter.hpp"
#include "core/device/software_notice.hpp"
#include "core/queue/queue_pair_table.hpp"

namespace ndverbs::core {

// Whether queue pairs remember what is posted.
//  - kOn has libfabric's rules: unwanted completions are dropped here, and whatever is posted at a
//    close completes as cancelled.
//  - kOff has the rules of verbs: ND carries the program's context and flags, and a close discards.
//  - kReceives is kOff, but remembers each receive so that its length can be checked.
enum class Tracking : std::uint8_t { kOff, kReceives, kOn };

class QueueGroup {
 public:
  QueueGroup(AdapterAddress device, bool thread_safe, Tracking tracking)
      : is_thread_safe_(thread_safe),
        tracking_(tracking),
        device_(std::move(device)),
        adapter_(Adapter::open(device_)) {
    announce_software(device_, *adapter_);
  }

  const AdapterAddress& device() const noexcept { return device_; }
  const std::shared_ptr<Adapter>& adapter() const noexcept { return adapter_; }
  bool tracks_requests() const noexcept { return tracking_ == Tracking::kOn; }
  bool tracks_receives() const noexcept { return tracking_ != Tracking::kOff; }
  // False if the program serialises its calls on each completion queue and its queue pairs.
  bool is_thread_safe() const noexcept { return is_thread_safe_; }
  QueuePairTable& queue_pairs() noexcept { return queue_pairs_; }

 private:
  bool is_thread_safe_;
  Tracking tracking_;
  QueuePairTable queue_pairs_;
  AdapterAddress device_;
  std::shared_ptr<Adapter> adapter_;
};

}  // namespace ndverbs::core
