// An ND queue pair, with the record of what is posted on it. Every request that it accepts
// completes exactly once, even if the queue pair is closed first.
#pragma once

#include "core/device/queue_sizes.hpp"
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
};

// Every call, construction and destruction too, is made with the domain's lock held.
class QueuePair {
 public:
  // What the results tell of the connection.
  class Owner {
   public:
    virtual void on_first_message() noexcept = 0;
    virtual void on_failure(HRESULT status) noexcept = 0;

   protected:
    ~Owner() = default;
  };

  // Grants the sizes exactly, or throws ENOMEM with a set that fits.
  QueuePair(QueueGroup& group, const QueueSetup& setup, Owner& owner);
  // Cancels what is still posted.
  ~QueuePair();

  spi::IND2QueuePair& nd() const noexcept { return *queue_pair_; }
  const QueueSizes& sizes() const noexcept { return sizes_; }
  std::uint32_t number() const noexcept { return number_; }
  CompletionQueue& receive_completions() const noexcept { return receive_room_->queue(); }
  bool has_received() const noexcept { return has_received_; }

  // post() and receive() keep records. Without them there is only issue() and nd().
  NDVERBS_INLINE HRESULT post(const WorkRequest& work) noexcept {
    return has_transmit_room() ? post_into_room(work) : spi::kNoMoreEntries;
  }

  NDVERBS_INLINE HRESULT receive(void* context, const spi::Sge* sge, ULONG count) noexcept {
    if (!can_receive()) [[unlikely]] {
      if (const HRESULT status = make_receive_room(); status != spi::kSuccess) return status;
    }
    return receive_into_room(context, sge, count);
  }
  // Makes receive() fail from now on. ND would take each and cancel it at once.
  void refuse_receives() noexcept { receive_limit_ = 0; }

  // The same, in two steps that call nothing but ND. The record comes first, so that nothing has
  // to be remembered across that call.
  bool can_post() const noexcept { return transmits_.size() < sizes_.tx_depth; }
  NDVERBS_INLINE HRESULT post_into_room(const WorkRequest& work) noexcept {
    transmits_.push(work.posted);
    const HRESULT status = issue(work);
    if (status != spi::kSuccess) [[unlikely]]
      transmits_.drop_newest(1);
    return status;
  }

  bool can_receive() const noexcept { return receives_.size() < receive_limit_; }
  NDVERBS_INLINE HRESULT receive_into_room(void* context, const spi::Sge* sge,
                                           ULONG count) noexcept {
    receives_.push({context, Operation::kReceive, Report::kSignaled, capacity_of(sge, count)});
    const HRESULT status = nd().Receive(context, sge, count);
    if (status != spi::kSuccess) [[unlikely]]
      receives_.drop_newest(1);
    return status;
  }

  // The steps of post(), for work that is issued later than it is accepted.
  bool has_transmit_room(std::size_t count = 1) noexcept {
    return transmits_.size() + count <= sizes_.tx_depth || make_transmit_room(count);
  }
  void record(const PendingRequest& posted) noexcept {
    if (tracks_requests_) transmits_.push(posted);
  }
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
      default:
        return mana().WriteWithImmediate(work.posted.context, work.sge, work.sge_count,
                                         work.remote_address, token(), work.flags, work.immediate);
    }
  }
  // Takes all that ND has for the completion queues, so that what is cancelled next comes after it.
  void drain_all() noexcept;
  // Cancels the latest requests, which were recorded and never issued.
  void cancel_unissued(std::span<const WorkRequest> unissued) noexcept;

  // Matches a result with its request, which ND finishes in order. False if the program is not to
  // hear of it now; the completion queue may then have been given entries to keep.
  // This is for a result that is_fast_path().
  template <class Result>
  NDVERBS_INLINE bool retire(const Result& result, Completion& completion) noexcept {
    if (is_transmit(result)) {
      const PendingRequest& posted = transmits_.pop();
      completion = {posted.context, spi::kSuccess, 0, 0, number_, posted.operation};
      if (posted.report == Report::kSignaled) [[likely]]
        return true;
      if (posted.report == Report::kAfterRead || posted.report == Report::kConfirmation)
          [[unlikely]]
        finish_transmit(posted, spi::kSuccess);
      return false;
    }
    completion = {receives_.pop().context, spi::kSuccess, result.bytes_transferred, 0, number_,
                  Operation::kReceive};
    return true;
  }

  template <class Result>
  NDVERBS_INLINE bool is_fast_path(const Result& result) const noexcept {
    return result.status == spi::kSuccess &&
           (is_transmit(result) || (is_plain_receive(result) && receives_take_fast_path_ &&
                                    result.bytes_transferred <= receives_[0].capacity));
  }

  // The same for every case, records or none.
  NDVERBS_COLD std::optional<Completion> retire_slow(Completion result) noexcept;

 private:
  // Takes a place in the domain's table for as long as it lives.
  struct Listing {
    Listing(QueuePairTable& queue_pairs, QueuePair& queue_pair)
        : table(queue_pairs), id(table.add(queue_pair)) {}
    ~Listing() { table.remove(id); }
    QueuePairTable& table;
    QueuePairTable::Id id;
  };

  // Only on an adapter that has immediates.
  spi::IND2ManaQueuePair& mana() const noexcept {
    return static_cast<spi::IND2ManaQueuePair&>(nd());
  }

  NDVERBS_COLD bool make_transmit_room(std::size_t count) noexcept;
  NDVERBS_COLD HRESULT make_receive_room() noexcept;

  std::optional<Completion> retire_receive(Completion result) noexcept;
  void report(const PendingRequest& posted, HRESULT status, CompletionQueue& queue) const noexcept;
  void cancel_all() noexcept;

  // In transmit_results.cpp. Each hands what the program is to hear to the completion queue.
  NDVERBS_OUTLINE void finish_transmit(PendingRequest posted, HRESULT status) noexcept;
  void await_confirmation(const PendingRequest& posted) noexcept;
  void report_unconfirmed(HRESULT status) noexcept;

  spi::Ref<spi::IND2QueuePair> queue_pair_;
  const Adapter& adapter_;
  QueueSizes sizes_;
  Ring<PendingRequest> transmits_;
  Ring<PendingRequest> receives_;
  std::size_t receive_limit_;
  bool receives_take_fast_path_ = false;  // Past the first, and not shared.
  bool has_received_ = false;
  bool tracks_requests_;
  bool tracks_receives_;
  bool closing_ = false;
  SharedReceiveQueue* shared_receives_;
  Owner& owner_;
  Reservation transmit_room_;
  std::shared_ptr<Reservation> receive_room_;
  Listing listing_;
  std::uint32_t number_;
  Ring<PendingRequest> unconfirmed_;  // Finished by ND, and waiting for a Report::kConfirmation.
  HRESULT piece_failure_ = spi::kSuccess;
};

}  // namespace ndverbs::core
