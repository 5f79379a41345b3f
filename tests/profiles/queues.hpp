#pragma once

#include <deque>
#include <map>
#include <optional>
#include <vector>

#include "profiles/child.hpp"

namespace ndverbs::profiles {

// softnd's context for a queue pair. Results may outlive the pair, so its queues keep this.
struct PairState {
  void* client_context = nullptr;
  std::atomic<bool> has_received{false};
  std::atomic<bool> is_disconnecting{false};
  // When a strict adapter reports the flushed requests. Guarded by the card's mutex.
  std::optional<os::Deadline> flush_shows;
};

class CompletionQueue final : public OverlappedChild<spi::IND2CompletionQueue> {
 public:
  using OverlappedChild::OverlappedChild;
  ~CompletionQueue() override;

  void keep(std::shared_ptr<PairState> state);

  HRESULT GetNotifyAffinity(USHORT* group, KAFFINITY* affinity) noexcept override {
    return inner().GetNotifyAffinity(group, affinity);
  }
  HRESULT Resize(ULONG depth) noexcept override;
  HRESULT Notify(ULONG type, OVERLAPPED* request) noexcept override;
  ULONG GetResults(spi::Result* results, ULONG capacity) noexcept override;

 private:
  ULONG get_results_with_late_flushes(spi::Result* results, ULONG capacity);

  std::vector<std::shared_ptr<PairState>> pairs_;
  std::map<PairState*, std::deque<spi::Result>> withheld_;  // Under the card's mutex.
};

class SharedReceiveQueue final : public OverlappedChild<spi::IND2SharedReceiveQueue> {
 public:
  using OverlappedChild::OverlappedChild;

  HRESULT GetNotifyAffinity(USHORT* group, KAFFINITY* affinity) noexcept override {
    return inner().GetNotifyAffinity(group, affinity);
  }
  HRESULT Modify(ULONG depth, ULONG threshold) noexcept override {
    return inner().Modify(depth, threshold);
  }
  HRESULT Notify(OVERLAPPED* request) noexcept override {
    return await(request, [&](OVERLAPPED* ours) { return inner().Notify(ours); });
  }
  HRESULT Receive(void* context, const spi::Sge* list, ULONG count) noexcept override;
};

class QueuePair final : public Child<spi::IND2QueuePair> {
 public:
  QueuePair(spi::Ref<spi::IND2QueuePair> pair, SharedCard card, std::shared_ptr<PairState> state)
      : Child(std::move(pair), std::move(card)), state_(std::move(state)) {}
  ~QueuePair() override;

  const std::shared_ptr<PairState>& state() const { return state_; }
  void on_accept();

  HRESULT Flush() noexcept override;
  HRESULT Receive(void* context, const spi::Sge* list, ULONG count) noexcept override;
  HRESULT Bind(void* context, spi::IUnknown* region, spi::IUnknown* window, const void* buffer,
               SIZE_T length, ULONG flags) noexcept override {
    return inner().Bind(context, unwrap<spi::IND2MemoryRegion>(region), window, buffer, length,
                        flags);
  }
  HRESULT Invalidate(void* context, spi::IUnknown* window, ULONG flags) noexcept override {
    return inner().Invalidate(context, window, flags);
  }
  HRESULT Send(void* context, const spi::Sge* list, ULONG count, ULONG flags) noexcept override;
  HRESULT Read(void* context, const spi::Sge* list, ULONG count, UINT64 address, UINT32 token,
               ULONG flags) noexcept override;
  HRESULT Write(void* context, const spi::Sge* list, ULONG count, UINT64 address, UINT32 token,
                ULONG flags) noexcept override;

 private:
  HRESULT admit(const spi::Sge* list, ULONG count);

  std::shared_ptr<PairState> state_;
  std::atomic<os::Deadline> silent_until_{os::Deadline::min()};
  RemovalWatch watch_{[this] { inner().Flush(); }};
};

class MemoryRegion final : public OverlappedChild<spi::IND2MemoryRegion> {
 public:
  using OverlappedChild::OverlappedChild;
  ~MemoryRegion() override;

  HRESULT Register(const void* buffer, SIZE_T length, ULONG flags,
                   OVERLAPPED* request) noexcept override;
  HRESULT Deregister(OVERLAPPED* request) noexcept override;
  UINT32 GetLocalToken() noexcept override { return token(inner().GetLocalToken()); }
  UINT32 GetRemoteToken() noexcept override { return token(inner().GetRemoteToken()); }

 private:
  UINT32 token(UINT32 value) const;

  bool registered_ = false;
};

}  // namespace ndverbs::profiles
