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
struct CompletionPart {
  spi::Ref<spi::IND2CompletionQueue> queue;
  std::size_t depth;
  std::size_t reserved;
  Request notify;
  Request notify_solicited;
};

// Unless noted, a call is made with the domain's lock held.
class CompletionQueue {
 public:
  // `wake` tells of something that may be new to poll: after arm(), or when entries appear that ND
  // did not make. It may be called on any thread, with any lock of core/ held.
  // Constructed and destroyed without the lock.
  CompletionQueue(Domain& domain, std::size_t size, std::function<void()> wake);
  ~CompletionQueue();

  // Offers up to `most` completions to `take`, oldest first, and returns how many it took. One
  // that it refuses ends the poll, and is the first offered by the next.
  template <Records Kept, class Take>
  NDVERBS_INLINE std::size_t poll(std::size_t most, Take take) noexcept {
    if (direct_ == nullptr) [[unlikely]]
      return poll_kept(most, take);
    return has_immediates_ ? poll_part<Kept, spi::ManaResult>(*direct_, most, take)
                           : poll_part<Kept, spi::Result>(*direct_, most, take);
  }

  // A short cut for one completion that is a success, with `Result` as the adapter gives it.
  // Whatever else comes up is left for poll().
  enum class One : std::uint8_t { kTaken, kNone, kAskPoll };
  template <Records Kept, class Result>
  NDVERBS_INLINE One poll_one(Completion& completion) noexcept {
    if (direct_ == nullptr) [[unlikely]]
      return One::kAskPoll;
    Result result;
    if (get_results(*direct_, &result, 1) == 0) return One::kNone;
    if constexpr (Kept == Records::kNone) {
      if (result.status == spi::kSuccess) [[likely]] {
        completion = completion_of(result);
        return One::kTaken;
      }
    } else if (QueuePair* queue_pair = nullptr;
               domain_.queue_pairs().find(result.queue_pair_context, queue_pair) &&
               queue_pair->is_usual(result)) [[likely]] {
      return queue_pair->retire(result, completion) ? One::kTaken : One::kAskPoll;
    }
    keep_results<Result>({&result, 1});
    return One::kAskPoll;
  }

  // For a domain without records, which may take a result from this ND queue itself, and hands any
  // but a success to keep_results(). Null while every result has to pass through poll().
  spi::IND2CompletionQueue* direct() const noexcept { return direct_; }
  template <class Result>
  NDVERBS_COLD void keep_results(std::span<const Result> results) noexcept {
    for (const Result& result : results) {
      QueuePair* queue_pair = nullptr;
      if (!domain_.queue_pairs().find(result.queue_pair_context, queue_pair)) continue;
      if (const auto completion = queue_pair->retire_any(completion_of(result))) keep(*completion);
    }
  }

  // Asks for a wake-up at the next completion. Poll afterwards: what is there already may cause
  // none. Returns the adapter's failure, if it can no longer notify.
  HRESULT arm(ULONG type = spi::kNotifyAny) noexcept;

  // Whether a poll would offer anything.
  bool has_entries() noexcept;

  // For queue pairs.
  CompletionPart& reserve(std::size_t count);
  void unreserve(CompletionPart& part, std::size_t count) noexcept;
  // Moves results out of ND, which frees their places in the queue pairs. collect() stops when the
  // program is a whole queue behind.
  void collect(CompletionPart& part) noexcept;
  void collect_all(CompletionPart& part) noexcept;
  // Adds an entry that ND did not make. Follow the last one with wake().
  void keep(Completion completion) noexcept;
  void wake() const noexcept { wake_(); }
  // While anyone watches, the dispatcher collects, so that results are seen though nobody polls.
  void watch() noexcept;
  void unwatch() noexcept { --watchers_; }

 private:
  static constexpr std::size_t kBatch = 32;

  template <Records Kept, class Result, class Take>
  NDVERBS_INLINE std::size_t poll_part(spi::IND2CompletionQueue& queue, std::size_t most,
                                       Take& take) noexcept {
    Result results[kBatch];
    std::size_t taken = 0;
    for (;;) {
      const auto asked = static_cast<ULONG>(std::min(most - taken, kBatch));
      const ULONG count = get_results(queue, results, asked);
      for (const Result* result = results; result != results + count; ++result) {
        Completion completion;
        if (!retire<Kept>(*result, completion)) {
          if (kept_.empty()) continue;
          // The result has released entries, which no later one may overtake.
          keep_results<Result>({result + 1, results + count});
          return taken + poll_kept(most - taken, take);
        }
        if (!take(completion)) [[unlikely]] {
          keep(completion);
          keep_results<Result>({result + 1, results + count});
          return taken;
        }
        ++taken;
      }
      if (count < asked || taken == most) return taken;
    }
  }

  template <class Take>
  NDVERBS_COLD std::size_t poll_kept(std::size_t most, Take take) noexcept {
    if (kept_.size() < most) collect_from_each(most);
    std::size_t taken = 0;
    for (; taken < most && !kept_.empty() && take(kept_[0]); ++taken) kept_.pop();
    if (kept_.empty()) on_emptied();
    return taken;
  }

  // False if the program is not to hear of this result.
  template <Records Kept, class Result>
  NDVERBS_INLINE bool retire(const Result& result, Completion& completion) noexcept {
    const bool has_record =
        Kept == Records::kKept || (Kept == Records::kReceives && !is_transmit(result));
    if (!has_record && result.status == spi::kSuccess) {
      completion = completion_of(result);
      return true;
    }
    QueuePair* queue_pair = nullptr;
    if (!domain_.queue_pairs().find(result.queue_pair_context, queue_pair)) return false;
    if (queue_pair->is_usual(result)) [[likely]]
      return queue_pair->retire(result, completion);
    const std::optional<Completion> unusual = queue_pair->retire_any(completion_of(result));
    if (unusual) completion = *unusual;
    return unusual.has_value();
  }

  template <class Result>
  void collect_as(CompletionPart& part, std::size_t limit) noexcept;
  void collect_up_to(CompletionPart& part, std::size_t limit) noexcept;
  void collect_from_each(std::size_t limit) noexcept;
  CompletionPart& part_with_room(std::size_t count);
  CompletionPart& add_part(std::size_t depth);
  void on_notified(HRESULT status) noexcept;
  void look_for_watchers() noexcept;
  void on_emptied() noexcept;

  Domain& domain_;
  spi::IND2CompletionQueue* direct_ = nullptr;
  bool has_immediates_;
  Ring<Completion> kept_;  // Out of ND, and not yet taken.
  std::vector<std::unique_ptr<CompletionPart>> parts_;
  std::size_t next_part_ = 0;
  std::size_t backlog_limit_;
  std::size_t reserved_ = 0;
  std::size_t watchers_ = 0;
  std::atomic<HRESULT> failure_{spi::kSuccess};
  std::function<void()> wake_;
};

}  // namespace ndverbs::core
