#pragma once

#include <optional>
#include <unordered_set>

#include "soft/nd/child.hpp"
#include "soft/sleeper.hpp"
#include "spi/mana.hpp"

namespace ndverbs::soft {

class CompletionQueue final : public OverlappedChild<spi::IND2ManaCompletionQueue>,
                              private CompletionRing::Observer {
 public:
  CompletionQueue(Adapter& adapter, File file, ULONG depth, Affinity affinity);
  ~CompletionQueue() override;

  CompletionRing& ring() { return *ring_; }
  // The queue pairs that an overflow would end.
  void add_user(WorkQueues& queues) { users_.insert(&queues); }
  void remove_user(WorkQueues& queues) { users_.erase(&queues); }

  // For QueueWait.
  Sleeper& sleeper() { return sleeper_; }
  HRESULT arm_sleeper() noexcept;

  HRESULT QueryInterface(const GUID& iid, void** object) noexcept override;
  HRESULT CancelOverlappedRequests() noexcept override;
  HRESULT GetNotifyAffinity(USHORT* group, KAFFINITY* mask) noexcept override {
    return affinity_.report(group, mask);
  }
  HRESULT Resize(ULONG depth) noexcept override;
  HRESULT Notify(ULONG type, OVERLAPPED* overlapped) noexcept override;
  ULONG GetResults(spi::Result* results, ULONG capacity) noexcept override;

  ULONG GetManaResults(spi::ManaResult* results, ULONG capacity) noexcept override;

 private:
  template <class Deliver>
  ULONG collect(ULONG capacity, Deliver deliver);
  void on_wake() override { notify(spi::kSuccess); }
  void notify(HRESULT status);
  void on_overflow() override;

  Reactor& reactor_;
  Affinity affinity_;
  bool warned_of_immediate_ = false;
  std::optional<CompletionRing> ring_;
  PendingRequests notifications_{file()};
  bool has_dependant_ = false;  // A client waits for a Notify.
  Sleeper sleeper_{reactor_};
  std::unordered_set<WorkQueues*> users_;
  Reactor::Timer overflow_timer_;
};

}  // namespace ndverbs::soft
