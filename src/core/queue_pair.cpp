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
      shared_receives_(setup.shared_receives),
      owner_(owner),
      transmit_room_(setup.transmit_completions, sizes_.tx_depth),
      receive_room_(
          shared_receives_ != nullptr
              ? shared_receives_->room_in(setup.receive_completions)
              : std::make_shared<Reservation>(setup.receive_completions, sizes_.rx_depth)),
      listing_(domain.queue_pairs(), *this),
      number_(QueuePairTable::index_of(listing_.id) + 1) {
  transmits_.reserve(sizes_.tx_depth);
  receives_.reserve(sizes_.rx_depth);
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
  queue_pair_->Flush();
  collect_all();
  queue_pair_.reset();
  collect_all();
  cancel_last(transmits_, transmits_.size(), transmit_room_.queue());
  cancel_last(receives_, receives_.size(), receive_room_->queue());
}

void QueuePair::collect_all() noexcept {
  if (!transmits_.empty()) transmit_room_.queue().collect_all(transmit_room_.part());
  if (!receives_.empty() || shared_receives_ != nullptr) {
    receive_room_->queue().collect_all(receive_room_->part());
  }
}

bool QueuePair::make_transmit_room(std::size_t count) noexcept {
  transmit_room_.queue().collect(transmit_room_.part());
  return transmits_.size() + count <= sizes_.tx_depth;
}

bool QueuePair::make_receive_room() noexcept {
  receive_room_->queue().collect(receive_room_->part());
  return receives_.size() < sizes_.rx_depth;
}

std::optional<Completion> QueuePair::failure_of(const Posted& posted,
                                                HRESULT status) const noexcept {
  if (posted.report == Report::kNever) return std::nullopt;
  return Completion{posted.context, status, 0, 0, number_, posted.operation};
}

// A failure, or a receive that is the first, is shared, or has an immediate.
std::optional<Completion> QueuePair::retire_unusual(const spi::ManaResult& result) noexcept {
  if (result.status != spi::kSuccess && result.status != spi::kCanceled)
    owner_.on_failure(result.status);
  if (is_transmit(result)) return failure_of(transmits_.pop(), result.status);
  const Posted posted = shared_receives_ != nullptr
                            ? shared_receives_->retire(result.request_context)
                            : receives_.pop();
  if (result.status != spi::kSuccess) return failure_of(posted, result.status);

  receives_are_usual_ = shared_receives_ == nullptr;
  if (!std::exchange(has_received_, true)) owner_.on_first_message();
  Operation operation = Operation::kReceive;
  if (result.request_type == spi::ManaRequestType::kReceiveWithImmediate) {
    operation = Operation::kReceiveWithImmediate;
  } else if (result.request_type == spi::ManaRequestType::kWriteWithImmediateArrived) {
    operation = Operation::kWriteWithImmediateArrived;
  }
  const std::uint32_t immediate = operation != Operation::kReceive ? result.immediate : 0;
  return Completion{posted.context, spi::kSuccess, result.bytes_transferred,
                    immediate,      number_,       operation};
}

void QueuePair::cancel_unissued(std::size_t count) noexcept {
  cancel_last(transmits_, count, transmit_room_.queue());
}

void QueuePair::cancel_last(Ring<Posted>& requests, std::size_t count,
                            CompletionQueue& queue) noexcept {
  if (count == 0) return;
  const std::size_t first = requests.size() - count;
  for (std::size_t index = first; index < requests.size(); ++index) {
    if (const auto canceled = failure_of(requests[index], spi::kCanceled)) queue.keep(*canceled);
  }
  requests.truncate(first);
  queue.wake();
}

}  // namespace ndverbs::core
