// A completion queue that cannot overflow. Each queue pair reserves its room in advance, in one of
// as many ND queues as that takes.
#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <vector>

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

// Unless noted, a call is made with the group's lock held.
class CompletionQueue {
 public:
  // `wake` tells of something that may be new to poll: after arm(), or when entries appear that ND
  // did not make. It may be called on any thread, with any lock of core/ held.
  // Constructed and destroyed without the lock.
  CompletionQueue(QueueGroup& group, std::size_t size, std::function<void()> wake);
  ~CompletionQueue();

  // Offers up to `most` completions to `take`, oldest first, and returns how many it took. One
  // that it refuses ends the poll, and is the first offered by the next.
  template <Tracking Mode, class Take>
  NDVERBS_INLINE std::size_t poll(std::size_t max, Take take) noexcept {
    if (direct_ == nullptr) [[unlikely]]
      return poll_drained(max, take);
    return has_immediates_ ? poll_nd_queue<Mode, spi::ManaResult>(*direct_, max, take)
                           : poll_nd_queue<Mode, spi::Result>(*direct_, max, take);
  }

  // The fast path, for one completion that is a success, with `Result` as the adapter gives it.
  // Whatever else comes up is left for poll().
  enum class One : std::uint8_t { kTaken, kNone, kAskPoll };
  template <Tracking Mode, class Result>
  NDVERBS_INLINE One poll_one(Completion& completion) noexcept {
    if (direct_ == nullptr) [[unlikely]]
      return One::kAskPoll;
    Result result;
    if (get_results(*direct_, &result, 1) == 0) return One::kNone;
    if constexpr (Mode == Tracking::kOff) {
      if (result.status == spi::kSuccess) [[likely]] {
        completion = completion_of(result);
        return One::kTaken;
      }
    } else if (QueuePair* queue_pair = nullptr;
               group_.queue_pairs().find(result.queue_pair_context, queue_pair) &&
               queue_pair->is_fast_path(result)) [[likely]] {
      return queue_pair->retire(result, completion) ? One::kTaken : One::kAskPoll;
    }
    push_results<Result>({&result, 1});
    return One::kAskPoll;
  }

  // A caller without tracking may take a result from this ND queue itself, and hands any
  // but a success to push_results(). Null while every result has to pass through poll().
  spi::IND2CompletionQueue* direct() const noexcept { return direct_; }
  template <class Result>
  NDVERBS_COLD void push_results(std::span<const Result> results) noexcept {
    for (const Result& result : results) {
      QueuePair* queue_pair = nullptr;
      if (!group_.queue_pairs().find(result.queue_pair_context, queue_pair)) continue;
      if (const auto completion = queue_pair->retire_slow(completion_of(result)))
        push_drained(*completion);
    }
  }

  // Asks for a wake-up at the next completion. Poll afterwards: what is there already may cause
  // none. Returns the adapter's failure, if it can no longer notify.
  HRESULT arm(ULONG type = spi::kNotifyAny) noexcept;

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
  static constexpr std::size_t kBatch = 32;

  template <Tracking Mode, class Result, class Take>
  NDVERBS_INLINE std::size_t poll_nd_queue(spi::IND2CompletionQueue& queue, std::size_t max,
                                           Take& take) noexcept {
    Result results[kBatch];
    std::size_t taken = 0;
    for (;;) {
      const auto asked = static_cast<ULONG>(std::min(max - taken, kBatch));
      const ULONG count = get_results(queue, results, asked);
      for (const Result* result = results; result != results + count; ++result) {
        Completion completion;
        if (!retire<Mode>(*result, completion)) {
          if (drained_.empty()) continue;
          // The result has released entries, which no later one may overtake.
          push_results<Result>({result + 1, results + count});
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

  // False if the program is not to hear of this result.
  template <Tracking Mode, class Result>
  NDVERBS_INLINE bool retire(const Result& result, Completion& completion) noexcept {
    const bool has_record =
        Mode == Tracking::kOn || (Mode == Tracking::kReceives && !is_transmit(result));
    if (!has_record && result.status == spi::kSuccess) {
      completion = completion_of(result);
      return true;
    }
    QueuePair* queue_pair = nullptr;
    if (!group_.queue_pairs().find(result.queue_pair_context, queue_pair)) return false;
    if (queue_pair->is_fast_path(result)) [[likely]]
      return queue_pair->retire(result, completion);
    const std::optional<Completion> unusual = queue_pair->retire_slow(completion_of(result));
    if (unusual) completion = *unusual;
    return unusual.has_value();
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

  QueueGroup& group_;
  spi::IND2CompletionQueue* direct_ = nullptr;
  bool has_immediates_;
  Ring<Completion> drained_;  // Taken from ND, and not yet polled by the program.
  std::vector<std::unique_ptr<NdQueue>> nd_queues_;
  std::size_t next_nd_queue_ = 0;
  std::size_t max_drained_;
  std::size_t reserved_ = 0;
  std::size_t watchers_ = 0;
  std::atomic<HRESULT> failure_{spi::kSuccess};
  std::function<void()> wake_;
};

}  // namespace ndverbs::core
