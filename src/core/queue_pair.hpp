// An ND queue pair, with the record of what is posted on it. Every request that it accepts
// completes exactly once, even if the queue pair is closed first.
#pragma once

#include "core/domain.hpp"
#include "core/queue_sizes.hpp"
#include "core/ring.hpp"
#include "core/shared_receive_queue.hpp"
#include "core/work.hpp"

namespace ndverbs::core {

struct QueueSetup {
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
  QueuePair(Domain& domain, const QueueSetup& setup, Owner& owner);
  // Cancels what is still posted.
  ~QueuePair();

  spi::IND2QueuePair& nd() const noexcept { return *queue_pair_; }
  const QueueSizes& sizes() const noexcept { return sizes_; }
  std::uint32_t number() const noexcept { return number_; }
  CompletionQueue& receive_completions() const noexcept { return receive_room_->queue(); }
  bool has_received() const noexcept { return has_received_; }

  HRESULT post(const Work& work) noexcept {
    if (!has_transmit_room()) [[unlikely]]
      return spi::kNoMoreEntries;
    const HRESULT status = issue(work);
    if (status == spi::kSuccess) [[likely]]
      transmits_.push(work.posted);
    return status;
  }

  HRESULT receive(void* context, const spi::Sge* sge, ULONG count) noexcept {
    if (receives_.size() == sizes_.rx_depth && !make_receive_room()) [[unlikely]] {
      return spi::kNoMoreEntries;
    }
    const HRESULT status = queue_pair_->Receive(nullptr, sge, count);
    if (status == spi::kSuccess) [[likely]]
      receives_.push({context, Operation::kReceive, Report::kAlways});
    return status;
  }

  // The steps of post(), for work that is issued later than it is accepted.
  bool has_transmit_room(std::size_t count = 1) noexcept {
    return transmits_.size() + count <= sizes_.tx_depth || make_transmit_room(count);
  }
  void record(const Posted& posted) noexcept { transmits_.push(posted); }
  HRESULT issue(const Work& work) noexcept {
    if (work.posted.operation == Operation::kSend) {
      return queue_pair_->Send(nullptr, work.sge, work.sge_count, work.flags);
    }
    const UINT32 token = adapter_.convert_key(work.remote_key);
    if (work.posted.operation == Operation::kWrite) {
      return queue_pair_->Write(nullptr, work.sge, work.sge_count, work.remote_address, token,
                                work.flags);
    }
    return queue_pair_->Read(nullptr, work.sge, work.sge_count, work.remote_address, token,
                             work.flags);
  }
  // Cancels the last `count` recorded requests, which were never issued.
  void cancel_unissued(std::size_t count) noexcept;

  // Matches a result with its request, which ND finishes in order. False if the program is not to
  // hear of it.
  bool retire(const spi::Result& result, Completion& completion) noexcept {
    const bool is_receive = result.request_type == spi::RequestType::kReceive;
    const bool usual = result.status == spi::kSuccess && (!is_receive || receives_are_usual_);
    const Posted posted =
        usual ? (is_receive ? receives_ : transmits_).pop() : retire_unusual(result);
    return complete(posted, usual ? spi::kSuccess : result.status, result.bytes_transferred,
                    completion);
  }

 private:
  // Takes a place in the domain's table for as long as it lives.
  struct Listing {
    Listing(QueuePairTable& queue_pairs, QueuePair& queue_pair)
        : table(queue_pairs), id(table.add(queue_pair)) {}
    ~Listing() { table.remove(id); }
    QueuePairTable& table;
    QueuePairTable::Id id;
  };

  bool complete(const Posted& posted, HRESULT status, ULONG bytes,
                Completion& completion) const noexcept {
    const bool succeeded = status == spi::kSuccess;
    const bool has_length = succeeded && posted.operation == Operation::kReceive;
    completion = {posted.context, status, has_length ? bytes : 0, number_, posted.operation};
    return posted.report == Report::kAlways || (posted.report == Report::kFailure && !succeeded);
  }

  NDVERBS_COLD bool make_transmit_room(std::size_t count) noexcept;
  NDVERBS_COLD bool make_receive_room() noexcept;
  NDVERBS_COLD Posted retire_unusual(const spi::Result& result) noexcept;
  void collect_all() noexcept;
  void cancel_last(Ring<Posted>& requests, std::size_t count, CompletionQueue& queue) noexcept;

  spi::Ref<spi::IND2QueuePair> queue_pair_;
  const Adapter& adapter_;
  QueueSizes sizes_;
  Ring<Posted> transmits_;
  Ring<Posted> receives_;
  bool receives_are_usual_ = false;  // Past the first, and not shared.
  bool has_received_ = false;
  SharedReceiveQueue* shared_receives_;
  Owner& owner_;
  Reservation transmit_room_;
  std::shared_ptr<Reservation> receive_room_;
  Listing listing_;
  std::uint32_t number_;
};

}  // namespace ndverbs::core
