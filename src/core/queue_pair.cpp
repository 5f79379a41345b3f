#include "core/queue_pair.hpp"

#include "core/completion_queue.hpp"
#include "core/error.hpp"

namespace ndverbs::core {
namespace {

[[noreturn]] void refuse_sizes(const Adapter& adapter, const QueueSizes& sizes) {
  throw Error(ENOMEM, describe_refusal(adapter, sizes));
}

QueueSizes legal_sizes(const Adapter& adapter, const QueueSetup& setup) {
  QueueSizes sizes = setup.sizes;
  if (setup.shared_receives != nullptr) sizes.rx_depth = sizes.rx_sge = 0;
  if (!within(sizes, largest_sizes(adapter))) refuse_sizes(adapter, sizes);
  return sizes;
}

}  // namespace

QueuePair::QueuePair(Domain& domain, const QueueSetup& setup, Owner& owner)
    : adapter_(*domain.adapter()),
      sizes_(legal_sizes(adapter_, setup)),
      keeps_records_(domain.keeps_records()),
      shared_receives_(setup.shared_receives),
      owner_(owner),
      transmit_room_(setup.transmit_completions, sizes_.tx_depth),
      receive_room_(
          shared_receives_ != nullptr
              ? shared_receives_->room_in(setup.receive_completions)
              : std::make_shared<Reservation>(setup.receive_completions, sizes_.rx_depth)),
      listing_(domain.queue_pairs(), *this),
      number_(QueuePairTable::index_of(listing_.id)) {
  if (keeps_records_) {
    transmits_.reserve(sizes_.tx_depth);
    receives_.reserve(sizes_.rx_depth);
  }
  const HRESULT status =
      create_queue_pair(adapter_, sizes_,
                        {*receive_room_->part().queue, *transmit_room_.part().queue,
                         shared_receives_ != nullptr ? &shared_receives_->nd() : nullptr},
                        reinterpret_cast<void*>(listing_.id), queue_pair_);
  if (is_size_refusal(status)) refuse_sizes(adapter_, sizes_);
  check(status, "create a queue pair");
}

// A driver may discard the results of a queue pair that is released, or add the flushed ones only
// then. So collect before and after, and make up the rest.
QueuePair::~QueuePair() {
  closing_ = true;
  queue_pair_->Flush();
  collect_all();
  queue_pair_.reset();
  collect_all();
  cancel_all(transmits_, transmit_room_.queue());
  cancel_all(receives_, receive_room_->queue());
}

void QueuePair::collect_all() noexcept {
  transmit_room_.queue().collect_all(transmit_room_.part());
  receive_room_->queue().collect_all(receive_room_->part());
}

bool QueuePair::make_transmit_room(std::size_t count) noexcept {
  transmit_room_.queue().collect(transmit_room_.part());
  return transmits_.size() + count <= sizes_.tx_depth;
}

bool QueuePair::make_receive_room() noexcept {
  receive_room_->queue().collect(receive_room_->part());
  return can_receive();
}

std::optional<Completion> QueuePair::retire_any(Completion result) noexcept {
  const bool receive = is_receive(result.operation);
  const bool succeeded = result.status == spi::kSuccess;
  if (!succeeded && result.status != spi::kCanceled) owner_.on_failure(result.status);
  if (succeeded && receive) {
    receives_are_usual_ = shared_receives_ == nullptr;
    if (!std::exchange(has_received_, true)) owner_.on_first_message();
  } else {
    result.length = result.immediate = 0;
    if (receive) result.operation = Operation::kReceive;
  }
  // A shared receive is not the closing queue pair's to discard.
  const bool shared = receive && shared_receives_ != nullptr;
  if (!keeps_records_) return closing_ && !shared ? std::nullopt : std::optional(result);

  const Posted posted =
      shared ? shared_receives_->retire(result.context) : (receive ? receives_ : transmits_).pop();
  if (posted.report == Report::kNever) return std::nullopt;
  result.context = posted.context;
  return result;
}

void QueuePair::cancel(const Posted& posted, CompletionQueue& queue) const noexcept {
  if (posted.report == Report::kNever) return;
  queue.keep({posted.context, spi::kCanceled, 0, 0, number_, posted.operation});
}

void QueuePair::cancel_unissued(std::span<const Work> unissued) noexcept {
  if (unissued.empty()) return;
  CompletionQueue& queue = transmit_room_.queue();
  if (keeps_records_) transmits_.drop_newest(unissued.size());

  for (const Work& work : unissued) cancel(work.posted, queue);
  queue.wake();
}

void QueuePair::cancel_all(Ring<Posted>& requests, CompletionQueue& queue) noexcept {
  if (requests.empty()) return;
  while (!requests.empty()) cancel(requests.pop(), queue);
  queue.wake();
}

}  // namespace ndverbs::core
