// A completion queue that cannot overflow. Each queue pair reserves its room in advance, in one of
// as many ND queues as that takes.
#pragma once

#include <algorithm>
#include <array>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "core/queue/direct_notify.hpp"
#include "core/queue/queue_group.hpp"
#include "core/queue/queue_pair.hpp"
#include "core/ring.hpp"

namespace ndverbs::core {

// One ND queue behind a CompletionQueue.
struct NdQueue {
  spi::Ref<spi::IND2CompletionQueue> queue;
  std::size_t depth;
  std::size_t reserved;
  OverlappedRequest notify;
  OverlappedRequest notify_solicited;
};

// Unless noted, a call is made with lock() held.
class CompletionQueue {
 public:
  // `wake` tells of something that may be new to poll: after arm(), or when entries appear that ND
  // did not make. It may be called on any thread, with any lock of core/ held.
  // Constructed and destroyed without the lock.
  CompletionQueue(QueueGroup& group, std::size_t size, std::function<void()> wake);
  ~CompletionQueue();

  const QueueGroup& group() const noexcept { return group_; }
  DataLock& lock() noexcept { return lock_; }

  // Offers up to `max` completions to `take`, oldest first, and returns how many it took. One that
  // it refuses ends the poll, and is the first offered by the next.
  template <Tracking Mode, class Take>
  NDVERBS_INLINE std::size_t poll(std::size_t max, Take take) noexcept {
    NDVERBS_ASSERT(lock_.is_owned());
    if (direct_ == nullptr) [[unlikely]]
      return poll_drained(max, take);
    return has_immediates_ ? poll_direct<Mode, spi::ManaResult>(max, take)
                           : poll_direct<Mode, spi::Result>(max, take);
  }

  static constexpr std::size_t kBatch = 32;
  using Batch = std::array<Completion, kBatch>;
  // Like poll() with tracking, for a caller that takes whatever comes. It may leave some behind.
  NDVERBS_INLINE std::size_t poll_batch(Batch& batch) noexcept {
    NDVERBS_ASSERT(lock_.is_owned());
    if (direct_ == nullptr) [[unlikely]]
      return fill_from_drained(batch, 0);
    return has_immediates_ ? fill_direct<spi::ManaResult>(batch) : fill_direct<spi::Result>(batch);
  }

  // The fast path, for one completion that is a success. Whatever else comes up is left for poll().
  // `Result` is spi::ManaResult if the adapter has immediate data, and otherwise spi::Result.
  enum class One : std::uint8_t { kTaken, kNone, kAskPoll };
  template <Tracking Mode, class Result>
  NDVERBS_INLINE One poll_one(Completion& completion) noexcept {
    if (direct_ == nullptr) [[unlikely]]
      return One::kAskPoll;
    Result result;
    if (get_results(*direct_, &result, 1) == 0) return One::kNone;
    const Retired retired = retire<Mode>(result, completion);
    if (retired == Retired::kWithCompletion) [[likely]]
      return One::kTaken;
    if (retired == Retired::kNo) push_result(result);
    return One::kAskPoll;
  }

  // Asks for a wake-up at the next completion. Poll afterwards: what is there already may cause
  // none. Returns the adapter's failure, if it can no longer notify.
  HRESULT arm(ULONG type = spi::kNotifyAny) noexcept;

  // What a thread that is about to sleep may arm in place of calling arm(). It must still heed
  // `wake`. Null if there is none, as when there are several ND queues.
  std::shared_ptr<DirectNotify> direct_notify() noexcept;

  // Whether a poll would offer anything.
  bool has_entries() noexcept;

  // For queue pairs.
  NdQueue& reserve(std::size_t count);
  void unreserve(NdQueue& nd_queue, std::size_t count) noexcept;
  // Moves results out of ND, which frees their places in the queue pairs. drain() stops when the
  // program is a whole queue behind.
  void drain(NdQueue& nd_queue) noexcept;
  void drain_all(NdQueue& nd_queue) noexcept;
  // Adds an entry that ND did not make. Follow the last one with wake().
  void push_drained(Completion completion) noexcept;
  void wake() const noexcept { wake_(); }
  // While anyone watches, the dispatcher drains the queue, so that results are seen though nobody
  // polls.
  void watch() noexcept;
  void unwatch() noexcept { --watchers_; }

 private:
  template <class Result>
  NDVERBS_INLINE std::size_t fill_direct(Batch& batch) noexcept {
    Result results[kBatch];
    const Result* const end = results + get_results(*direct_, results, kBatch);
    Completion* next = batch.data();
    for (const Result* result = results; result != end; ++result) {
      const Retired retired = retire<Tracking::kOn>(*result, *next);
      if (retired == Retired::kNo) [[unlikely]] {
        push_results<Result>({result, end});
        return fill_from_drained(batch, next - batch.data());
      }
      if (retired == Retired::kWithCompletion) ++next;
    }
    return next - batch.data();
  }

  NDVERBS_COLD std::size_t fill_from_drained(Batch& batch, std::size_t count) noexcept {
    poll_drained(kBatch - count, [&](const Completion& completion) {
      batch[count++] = completion;
      return true;
    });
    return count;
  }

  template <Tracking Mode, class Result, class Take>
  NDVERBS_INLINE std::size_t poll_direct(std::size_t max, Take& take) noexcept {
    Result results[kBatch];
    std::size_t taken = 0;
    for (;;) {
      const auto asked = static_cast<ULONG>(std::min(max - taken, kBatch));
      const ULONG count = get_results(*direct_, results, asked);
      for (const Result* result = results; result != results + count; ++result) {
        Completion completion;
        const Retired retired = retire<Mode>(*result, completion);
        if (retired == Retired::kSilently) continue;
        if (retired == Retired::kNo) [[unlikely]] {
          push_results<Result>({result, results + count});
          return taken + poll_drained(max - taken, take);
        }
        if (!take(completion)) [[unlikely]] {
          push_drained(completion);
          push_results<Result>({result + 1, results + count});
          return taken;
        }
        ++taken;
      }
      if (count < asked || taken == max) return taken;
    }
  }

  template <class Take>
  NDVERBS_COLD std::size_t poll_drained(std::size_t max, Take take) noexcept {
    if (drained_.size() < max) drain_each(max);
    std::size_t taken = 0;
    for (; taken < max && !drained_.empty() && take(drained_[0]); ++taken) drained_.pop();
    if (drained_.empty()) on_emptied();
    return taken;
  }

  template <Tracking Mode, class Result>
  NDVERBS_INLINE Retired retire(const Result& result, Completion& completion) noexcept {
    if (result.status != spi::kSuccess) return Retired::kNo;
    if (Mode == Tracking::kOff || (Mode == Tracking::kReceives && is_transmit(result))) {
      completion = completion_of(result);
      return Retired::kWithCompletion;
    }
    QueuePair* queue_pair = nullptr;
    if (!queue_pairs_.find(result.queue_pair_context, queue_pair)) return Retired::kNo;
    return queue_pair->retire(result, completion);
  }

  template <class Result>
  NDVERBS_COLD void push_result(Result result) noexcept {
    QueuePair* queue_pair = nullptr;
    if (!queue_pairs_.find(result.queue_pair_context, queue_pair)) return;
    if (const auto completion = queue_pair->retire_slow(completion_of(result)))
      push_drained(*completion);
  }
  template <class Result>
  NDVERBS_COLD void push_results(std::span<const Result> results) noexcept {
    for (const Result& result : results) push_result(result);
  }

  template <class Result>
  void drain_as(NdQueue& nd_queue, std::size_t limit) noexcept;
  void drain_up_to(NdQueue& nd_queue, std::size_t limit) noexcept;
  void drain_each(std::size_t limit) noexcept;
  NdQueue& nd_queue_with_capacity(std::size_t count);
  NdQueue& add_nd_queue(std::size_t depth);
  void on_notified(HRESULT status) noexcept;
  void look_for_watchers() noexcept;
  void on_emptied() noexcept;

  DataLock lock_;
  QueueGroup& group_;
  const QueuePairTable& queue_pairs_;
  spi::IND2CompletionQueue* direct_ = nullptr;  // Null while all must pass through drained_.
  bool has_immediates_;
  Ring<Completion> drained_;  // Taken from ND, and not yet polled by the program.
  std::vector<std::unique_ptr<NdQueue>> nd_queues_;
  std::size_t next_nd_queue_ = 0;
  std::size_t max_drained_;
  std::size_t reserved_ = 0;
  std::size_t watchers_ = 0;
  std::atomic<HRESULT> failure_{spi::kSuccess};
  std::function<void()> wake_;
  std::optional<std::shared_ptr<DirectNotify>> direct_notify_;  // Made at the first sleep.
};

}  // namespace ndverbs::core
