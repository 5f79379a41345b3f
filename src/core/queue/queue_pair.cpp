#include "core/queue/queue_pair.hpp"

#include "core/error.hpp"
#include "core/queue/completion_queue.hpp"
#include "spi/queue_pair_number.hpp"

namespace ndverbs::core {
namespace {

QueueSizes legal_sizes(const Adapter& adapter, const QueueSetup& setup) {
  QueueSizes sizes = setup.sizes;
  if (setup.shared_receives != nullptr) sizes.rx_depth = sizes.rx_sge = 0;
  if (!within(sizes, largest_sizes(adapter)))
    throw Error(setup.error_beyond_limits, describe_refusal(adapter, sizes));
  return sizes;
}

}  // namespace

QueuePair::QueuePair(QueueGroup& group, const QueueSetup& setup)
    : transmit_lock_(setup.transmit_completions.lock()),
      receive_lock_(setup.receive_completions.lock()),
      lifetime_locks_(std::in_place, transmit_lock_, receive_lock_),
      group_(group),
      adapter_(*group.adapter()),
      sizes_(legal_sizes(adapter_, setup)),
      receive_limit_(sizes_.rx_depth),
      tracks_requests_(group.tracks_requests()),
      tracks_receives_(group.tracks_receives()),
      has_datagrams_(setup.has_datagrams),
      shared_receives_(setup.shared_receives),
      transmit_room_(setup.transmit_completions, sizes_.tx_depth),
      receive_room_(
          shared_receives_ != nullptr
              ? shared_receives_->room_in(setup.receive_completions)
              : std::make_shared<Reservation>(setup.receive_completions, sizes_.rx_depth)),
      table_entry_(group.queue_pairs(), *this) {
  if (tracks_requests_) {
    transmits_.reserve(sizes_.tx_depth);
    // One more, since a request in a queue of one gives its place to the confirming Read.
    if (adapter_.traits().may_be_iwarp()) unconfirmed_.reserve(sizes_.tx_depth + 1);
  }
  if (tracks_receives_) receives_.reserve(sizes_.rx_depth);
  const HRESULT status =
      create_queue_pair(adapter_, sizes_,
                        {*receive_room_->nd_queue().queue, *transmit_room_.nd_queue().queue,
                         shared_receives_ != nullptr ? &shared_receives_->nd() : nullptr},
                        reinterpret_cast<void*>(table_entry_.id), queue_pair_);
  if (is_size_refusal(status)) throw Error(ENOMEM, describe_refusal(adapter_, sizes_));
  check(status, "create a queue pair");
  if (const auto numbered = spi::query<spi::IQueuePairNumber>(*queue_pair_)) {
    table_entry_.id = table_entry_.table.renumber(table_entry_.id, numbered->GetNumber());
    numbered->SetContext(reinterpret_cast<void*>(table_entry_.id));
  }
  number_ = QueuePairTable::number_of(table_entry_.id);
  if (adapter_.traits().has_verbs_queue_pairs) {
    const auto verbs = spi::query<spi::IVerbsQueuePair>(*queue_pair_);
    verbs_ = verbs.get();
  }
  setup.pd.add(adapter_, *queue_pair_);
  lifetime_locks_.reset();
}

// A driver may discard the results of a queue pair that is released, or add the flushed ones only
// then. So the queues are drained before and after, and any request that is left is cancelled here.
QueuePair::~QueuePair() {
  lifetime_locks_.emplace(transmit_lock_, receive_lock_);
  closing_ = true;
  queue_pair_->Flush();
  drain_all();
  queue_pair_.reset();
  drain_all();
  if (tracks_requests_) cancel_all();
}

void QueuePair::drain_all() noexcept {
  transmit_room_.queue().drain_all(transmit_room_.nd_queue());
  if (closing_ || &receive_lock_ == &transmit_lock_)
    receive_room_->queue().drain_all(receive_room_->nd_queue());
}

bool QueuePair::make_transmit_room(std::size_t count) noexcept {
  transmit_room_.queue().drain(transmit_room_.nd_queue());
  return transmits_.size() + count <= sizes_.tx_depth;
}

HRESULT QueuePair::make_receive_room() noexcept {
  if (receive_limit_ == 0) return spi::kConnectionInvalid;
  receive_room_->queue().drain(receive_room_->nd_queue());
  return can_receive() ? spi::kSuccess : spi::kNoMoreEntries;
}

std::optional<Completion> QueuePair::retire_slow(Completion result) noexcept {
  // A datagram that is too long fails only its receive, or any sender could end the queue pair.
  const bool fails_alone = has_datagrams_ && result.status == spi::kDataOverrun;
  if (result.status != spi::kSuccess && result.status != spi::kCanceled && !fails_alone)
    report_failure(result.status);
  if (properties_of(result.operation).is_receive) return retire_receive(result);
  if (tracks_requests_) {
    finish_transmit(transmits_.pop(), result.status);
    return std::nullopt;
  }
  if (closing_) return std::nullopt;
  if (result.status != spi::kSuccess) result.length = 0;
  return result;
}

std::optional<Completion> QueuePair::retire_receive(Completion result) noexcept {
  const bool shared = shared_receives_ != nullptr;
  if (tracks_receives_) {
    const PendingRequest posted =
        shared ? shared_receives_->retire(result.context) : receives_.pop();
    result.context = posted.context;
    // The length of a Write with immediate data is that of the Write.
    if (result.status == spi::kSuccess && result.length > posted.capacity &&
        result.operation != Operation::kWriteWithImmediateArrived) {
      base::warn(
          "the adapter reported {} bytes in a receive of {}, as it may for an RDMA Write with "
          "immediate data, which it cannot deliver; ending the connection",
          result.length, posted.capacity);
      result.status = spi::kBufferOverflow;
      report_failure(result.status);
    }
  }
  if (result.status == spi::kSuccess) {
    receives_take_fast_path_ = !shared;
    has_received_ = true;
    if (gate_ && gate_->may_open()) on_first_message();
  } else {
    result.length = result.immediate = 0;
    result.operation = Operation::kReceive;
  }
  // Verbs discards a closing queue pair's completions, but a shared receive belongs to the SRQ.
  if (closing_ && !tracks_requests_ && !shared) return std::nullopt;
  return result;
}

void QueuePair::report(const PendingRequest& posted, HRESULT status,
                       CompletionQueue& queue) const noexcept {
  if (posted.report != Report::kSignaled && posted.report != Report::kAfterRead) return;
  queue.push_drained({posted.context, status, 0, 0, number_, posted.operation});
}

void QueuePair::cancel_unissued(std::span<const WorkRequest> unissued) noexcept {
  if (unissued.empty()) return;
  CompletionQueue& queue = transmit_room_.queue();
  if (tracks_requests_) transmits_.drop_newest(unissued.size());

  for (const WorkRequest& work : unissued) report(work.posted, spi::kCanceled, queue);
  queue.wake();
}

void QueuePair::cancel_all() noexcept {
  if (!transmits_.empty()) {
    while (!transmits_.empty()) finish_transmit(transmits_.pop(), spi::kCanceled);
    transmit_room_.queue().wake();
  }
  if (!receives_.empty()) {
    while (!receives_.empty()) report(receives_.pop(), spi::kCanceled, receive_room_->queue());
    receive_room_->queue().wake();
  }
}

}  // namespace ndverbs::core
