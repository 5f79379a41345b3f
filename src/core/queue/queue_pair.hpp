// An ND queue pair, its state, and what is posted on it. It exists before and after its connection.
// With Tracking::kOn, every request that it accepts completes exactly once, even across a close.
#pragma once

#include <atomic>
#include <vector>

#include "base/assert.hpp"
#include "core/device/queue_sizes.hpp"
#include "core/queue/data_lock.hpp"
#include "core/queue/first_send_gate.hpp"
#include "core/queue/queue_group.hpp"
#include "core/queue/results.hpp"
#include "core/queue/shared_receive_queue.hpp"
#include "core/queue/work_request.hpp"
#include "core/ring.hpp"

namespace ndverbs::core {

struct QueueSetup {
  const ProtectionDomain& pd;
  QueueSizes sizes;
  CompletionQueue& transmit_completions;
  CompletionQueue& receive_completions;
  SharedReceiveQueue* shared_receives = nullptr;  // With one, the rx sizes do not count.
  int error_beyond_limits = ENOMEM;  // The APIs differ over a size beyond the adapter's limit.
  bool has_datagrams = false;
};

// What QueuePair::retire() did with a result.
enum class Retired : std::uint8_t { kWithCompletion, kSilently, kNo };

// The send queue is guarded by the lock of its completion queue, and the receive queue by the lock
// of its own. What both use is changed with both locks held.
class QueuePair {
 public:
  enum class State : std::uint8_t {
    kInit,       // Only receives can be posted.
    kDeferring,  // Sends, Writes and Reads wait in the FirstSendGate.
    kReady,
    kError,
  };

  // Takes work from the data path to the dispatcher. It is called with either lock held.
  class Observer {
   public:
    // A request has failed. Never called in kError.
    virtual void on_failure(HRESULT status) noexcept = 0;
    // The peer's first message has come, and stop_deferring() is to be called.
    virtual void on_first_message() noexcept = 0;

   protected:
    ~Observer() = default;
  };

  // Grants the sizes exactly, or throws ENOMEM with a set that fits. The constructor and the
  // destructor take both locks.
  QueuePair(QueueGroup& group, const QueueSetup& setup);
  // Cancels what is still posted. The queue pair's Connection must be destroyed first.
  ~QueuePair();

  // These need no lock.
  spi::IND2QueuePair& nd() const noexcept { return *queue_pair_; }
  // Null unless the adapter has_verbs_queue_pairs.
  spi::IVerbsQueuePair* verbs() const noexcept { return verbs_; }
  QueueGroup& group() const noexcept { return group_; }
  const QueueSizes& sizes() const noexcept { return sizes_; }
  std::uint32_t number() const noexcept { return number_; }
  State state() const noexcept { return state_.load(std::memory_order_acquire); }
  bool is_ready() const noexcept { return state() == State::kReady; }
  DataLock& transmit_lock() const noexcept { return transmit_lock_; }
  DataLock& receive_lock() const noexcept { return receive_lock_; }
  ReadLimits read_limits() const noexcept { return {ird_.load(), ord_.load()}; }

  // A Connection moves the state with these, which take both locks.
  void set_observer(Observer* observer) noexcept;
  void limit_reads(const ReadLimits& limits) noexcept;
  void defer_sends(DeferredSends room, FirstSendGate::Grace grace) noexcept;
  // Returns the time after which to call stop_deferring(), if there is one.
  FirstSendGate::Grace set_established() noexcept;
  void stop_deferring() noexcept;
  void set_error() noexcept;
  // Follows set_error(), once ND's Flush has been called.
  void set_flushed() noexcept;
  // Needs verbs(), and no Connection. Discards all requests and results, and goes back to kInit.
  void reset() noexcept;

  // The data path. The caller holds the work queue's lock, has kept to sizes(), and asks for
  // immediate data only if the adapter has it. Without tracking, a receive may go straight to nd(),
  // and a Send or Write to issue() while is_ready().
  template <Tracking Mode>
  NDVERBS_INLINE HRESULT post(const WorkRequest& work) noexcept {
    if (work.posted.operation == Operation::kRead) return post_read(work);
    if (!is_ready()) [[unlikely]]
      return post_slow(work);
    return Mode == Tracking::kOn ? post_tracked(work) : issue(work);
  }
  // Hands a request to ND as it is.
  NDVERBS_INLINE HRESULT issue(const WorkRequest& work) noexcept {
    const auto token = [&] { return adapter_.convert_key(work.remote_key); };
    switch (work.posted.operation) {
      case Operation::kSend:
        return nd().Send(work.posted.context, work.sge, work.sge_count, work.flags);
      case Operation::kWrite:
        return nd().Write(work.posted.context, work.sge, work.sge_count, work.remote_address,
                          token(), work.flags);
      case Operation::kRead:
        return nd().Read(work.posted.context, work.sge, work.sge_count, work.remote_address,
                         token(), work.flags);
      case Operation::kSendWithImmediate:
        return mana().SendWithImmediate(work.posted.context, work.sge, work.sge_count, work.flags,
                                        work.immediate);
      case Operation::kCompareSwap:
      case Operation::kFetchAdd: return issue_atomic(work);
      default:
        return mana().WriteWithImmediate(work.posted.context, work.sge, work.sge_count,
                                         work.remote_address, token(), work.flags, work.immediate);
    }
  }
  // False only if that many untracked posts would be sure to find the send queue full.
  bool may_have_room(std::size_t count) const noexcept {
    return verbs_ == nullptr || count <= verbs_->SendQueueRoom();
  }
  // Posts a tracked Send or Write that completes only when the peer has taken it.
  HRESULT post_confirmed(WorkRequest work) noexcept;

  NDVERBS_INLINE HRESULT receive(void* context, const spi::Sge* sge, ULONG count) noexcept {
    if (!can_receive()) [[unlikely]] {
      if (const HRESULT status = make_receive_room(); status != spi::kSuccess) return status;
    }
    return receive_into_room(context, sge, count);
  }
  // Makes receive() fail from now on. ND would take each receive and cancel it at once.
  void refuse_receives() noexcept { receive_limit_ = 0; }

  // The fast paths of post() and receive(), each a test and a step that calls nothing but ND. The
  // request is tracked first, so that nothing has to be kept in a register across ND's call.
  bool can_post() const noexcept { return is_ready() && transmits_.size() < sizes_.tx_depth; }
  NDVERBS_INLINE HRESULT post_into_room(const WorkRequest& work) noexcept {
    NDVERBS_ASSERT(transmit_lock_.is_owned());
    transmits_.push(work.posted);
    const HRESULT status = issue(work);
    if (status != spi::kSuccess) [[unlikely]]
      transmits_.drop_newest(1);
    return status;
  }

  bool can_receive() const noexcept { return receives_.size() < receive_limit_; }
  NDVERBS_INLINE HRESULT receive_into_room(void* context, const spi::Sge* sge,
                                           ULONG count) noexcept {
    NDVERBS_ASSERT(receive_lock_.is_owned());
    receives_.push({context, Operation::kReceive, Report::kSignaled, capacity_of(sge, count)});
    const HRESULT status = nd().Receive(context, sge, count);
    if (status != spi::kSuccess) [[unlikely]]
      receives_.drop_newest(1);
    return status;
  }

  // A completion queue matches results to requests with these two, with its lock held. ND finishes
  // each work queue in order, so a result belongs to the oldest request.
  //
  // This is the fast path, for a success. What it does not retire is for retire_slow().
  template <class Result>
  NDVERBS_INLINE Retired retire(const Result& result, Completion& completion) noexcept {
    if (is_transmit(result)) {
      const PendingRequest& posted = transmits_[0];
      NDVERBS_ASSERT(posted.context == result.request_context);
      const bool is_signaled = posted.report == Report::kSignaled;
      if (!is_signaled && posted.report != Report::kUnsignaled) [[unlikely]]
        return Retired::kNo;
      completion = {posted.context, spi::kSuccess, 0, 0, number_, posted.operation};
      transmits_.pop();
      return is_signaled ? Retired::kWithCompletion : Retired::kSilently;
    }
    if (!is_plain_receive(result) || !receives_take_fast_path_ ||
        result.bytes_transferred > receives_[0].capacity) [[unlikely]] {
      return Retired::kNo;
    }
    completion = {receives_.pop().context, spi::kSuccess, result.bytes_transferred, 0, number_,
                  Operation::kReceive};
    NDVERBS_ASSERT(completion.context == result.request_context);
    return Retired::kWithCompletion;
  }

  // Takes any result, with or without tracking.
  NDVERBS_COLD std::optional<Completion> retire_slow(Completion result) noexcept;

 private:
  friend FirstSendGate;

  // Keeps the queue pair in its group's table.
  struct TableEntry {
    TableEntry(QueuePairTable& queue_pairs, QueuePair& queue_pair)
        : table(queue_pairs), id(table.add(queue_pair)) {}
    ~TableEntry() { table.remove(id); }
    QueuePairTable& table;
    QueuePairTable::Id id;
  };

  NDVERBS_INLINE HRESULT post_tracked(const WorkRequest& work) noexcept {
    return has_transmit_room() ? post_into_room(work) : spi::kNoMoreEntries;
  }
  bool has_transmit_room(std::size_t count = 1) noexcept {
    return transmits_.size() + count <= sizes_.tx_depth || make_transmit_room(count);
  }
  void track(const PendingRequest& posted) noexcept {
    if (tracks_requests_) transmits_.push(posted);
  }
  // Only an adapter with immediate data has this interface.
  spi::IND2ManaQueuePair& mana() const noexcept {
    return static_cast<spi::IND2ManaQueuePair&>(nd());
  }

  CompletionQueue& receive_completions() const noexcept { return receive_room_->queue(); }
  NDVERBS_COLD bool make_transmit_room(std::size_t count) noexcept;
  NDVERBS_COLD HRESULT make_receive_room() noexcept;
  // Takes all of ND's results, so that whatever is cancelled next is reported after them. Until the
  // close it leaves a separate queue of receive completions alone, since it lacks that lock.
  void drain_all() noexcept;
  std::optional<Completion> retire_receive(Completion result) noexcept;
  void report(const PendingRequest& posted, HRESULT status, CompletionQueue& queue) const noexcept;
  // Cancels the newest requests, which ND has never seen.
  void cancel_unissued(std::span<const WorkRequest> unissued) noexcept;
  void cancel_all() noexcept;

  // In queue_pair_state.cpp.
  BothLocks lock_both() const noexcept { return {transmit_lock_, receive_lock_}; }
  void on_first_message() noexcept;
  void open_gate() noexcept;
  void report_failure(HRESULT status) noexcept;

  // In posts.cpp.
  NDVERBS_COLD HRESULT post_slow(WorkRequest work) noexcept;
  HRESULT issue_atomic(WorkRequest work) noexcept;
  HRESULT post_read(WorkRequest work) noexcept;
  bool check_reads(const char* purpose) noexcept;

  // In drain.cpp.
  HRESULT post_marker(const PendingRequest& marker) noexcept;
  HRESULT issue_marker(const PendingRequest& marker) noexcept;

  // In transmit_results.cpp. Each hands what the program is to hear to the completion queue.
  NDVERBS_OUTLINE void finish_transmit(PendingRequest posted, HRESULT status) noexcept;
  void await_confirmation(const PendingRequest& posted) noexcept;
  void report_unconfirmed(HRESULT status) noexcept;

  DataLock& transmit_lock_;
  DataLock& receive_lock_;
  // Held during construction and destruction. It is ahead of the members whose own it must cover.
  std::optional<BothLocks> lifetime_locks_;
  std::atomic<State> state_{State::kInit};
  spi::Ref<spi::IND2QueuePair> queue_pair_;
  spi::IVerbsQueuePair* verbs_ = nullptr;  // The same object as queue_pair_.
  QueueGroup& group_;
  const Adapter& adapter_;
  QueueSizes sizes_;
  Ring<PendingRequest> transmits_;
  Ring<PendingRequest> receives_;
  std::size_t receive_limit_;
  bool receives_take_fast_path_ = false;  // True after the first receive, unless they are shared.
  bool has_received_ = false;
  bool tracks_requests_;
  bool tracks_receives_;
  bool has_datagrams_;
  bool was_established_ = false;
  bool is_flushed_ = false;
  bool closing_ = false;
  bool warned_of_no_reads_ = false;
  std::atomic<ULONG> ird_{ReadLimits::kUnstated};
  std::atomic<ULONG> ord_{ReadLimits::kUnstated};
  SharedReceiveQueue* shared_receives_;
  Observer* observer_ = nullptr;
  Reservation transmit_room_;
  std::shared_ptr<Reservation> receive_room_;
  TableEntry table_entry_;
  std::uint32_t number_ = 0;
  std::optional<FirstSendGate> gate_;
  std::vector<PendingRequest> markers_;  // Posted in kError, and waiting for the flush.
  Ring<PendingRequest> unconfirmed_;     // Finished by ND, and waiting for a Report::kConfirmation.
  HRESULT piece_failure_ = spi::kSuccess;
};

}  // namespace ndverbs::core
