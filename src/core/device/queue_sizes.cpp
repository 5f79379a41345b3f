#include "core/device/queue_sizes.hpp"

#include <algorithm>

#include "core/create.hpp"
#include "spi/mana.hpp"

namespace ndverbs::core {
namespace {

constexpr QueueSizes kSmallestSizes{1, 1, 1, 1, 0};

// Finds out whether the adapter accepts a set of sizes, by creating a queue pair with them.
class SizeProbe {
 public:
  SizeProbe(const Adapter& adapter, const QueueSizes& max)
      : adapter_(adapter),
        queue_(adapter.create_completion_queue(std::min<std::size_t>(
            max.tx_depth + max.rx_depth, adapter.info().max_completion_queue_depth))) {}

  bool accepts(const QueueSizes& sizes) const {
    spi::Ref<spi::IND2QueuePair> trial;
    const HRESULT status = create_queue_pair(adapter_, sizes, {*queue_, *queue_}, nullptr, trial);
    if (is_size_refusal(status)) return false;
    check(status, "create a queue pair");
    return true;
  }

 private:
  const Adapter& adapter_;
  spi::Ref<spi::IND2CompletionQueue> queue_;
};

template <class Combine>
QueueSizes field_by_field(const QueueSizes& a, const QueueSizes& b, Combine combine) {
  QueueSizes result;
  for (const SizeField field : kSizeFields) result.*field = combine(a.*field, b.*field);
  return result;
}

QueueSizes at_least(const QueueSizes& sizes, const QueueSizes& min) {
  return field_by_field(sizes, min, [](auto a, auto b) { return std::max(a, b); });
}

QueueSizes at_most(const QueueSizes& sizes, const QueueSizes& max) {
  return field_by_field(sizes, max, [](auto a, auto b) { return std::min(a, b); });
}

}  // namespace

std::string QueueSizes::text() const {
  return fmt::format("tx_size={} rx_size={} tx_iov_limit={} rx_iov_limit={} inject_size={}",
                     tx_depth, rx_depth, tx_sge, rx_sge, inline_size);
}

QueueSizes largest_sizes(const Adapter& adapter) noexcept {
  const spi::AdapterInfo& info = adapter.info();
  return {std::min(info.max_initiator_queue_depth, info.max_completion_queue_depth),
          std::min(info.max_receive_queue_depth, info.max_completion_queue_depth),
          info.max_initiator_sge, info.max_receive_sge, info.max_inline_data_size};
}

bool within(const QueueSizes& sizes, const QueueSizes& limits) noexcept {
  return at_most(sizes, limits) == sizes;
}

QueueSizes with_defaults(const Adapter& adapter, QueueSizes chosen,
                         const QueueSizes& defaults) noexcept {
  return field_by_field(chosen, at_most(defaults, largest_sizes(adapter)),
                        [](auto own, auto usual) { return own != 0 ? own : usual; });
}

std::optional<QueueSizes> fit_sizes(const Adapter& adapter, const QueueSizes& wanted,
                                    const QueueSizes& min) {
  const QueueSizes floor = at_least(min, kSmallestSizes);
  if (!within(floor, largest_sizes(adapter))) return std::nullopt;
  const QueueSizes ceiling = at_least(at_most(wanted, largest_sizes(adapter)), floor);
  const SizeProbe probe(adapter, ceiling);

  QueueSizes sizes = ceiling;
  while (!probe.accepts(sizes)) {
    if (sizes == floor) return std::nullopt;
    sizes = field_by_field(sizes, floor, [](auto a, auto b) { return std::max(a / 2, b); });
  }
  // Halving every field also cut those that were not too large, so raise each one again in turn.
  for (const SizeField field : kSizeFields) {
    QueueSizes larger = sizes;
    larger.*field = ceiling.*field;
    while (larger.*field > sizes.*field && !probe.accepts(larger)) larger.*field /= 2;
    sizes = at_least(sizes, larger);
  }
  return sizes;
}

std::string describe_refusal(const Adapter& adapter, const QueueSizes& wanted) {
  const auto fitting = fit_sizes(adapter, wanted);
  return fmt::format(
      "the adapter refuses a queue pair with {}; {}", wanted.text(),
      fitting ? "these sizes fit: " + fitting->text() : "no smaller one fits either");
}

bool is_size_refusal(HRESULT status) noexcept {
  const int number = error_number(status);
  return number == ENOMEM || number == EINVAL;
}

HRESULT create_queue_pair(const Adapter& adapter, const QueueSizes& sizes,
                          const AttachedQueues& queues, void* context,
                          spi::Ref<spi::IND2QueuePair>& queue_pair) noexcept {
  const auto narrow = [](std::size_t size) { return static_cast<ULONG>(size); };
  return try_create(queue_pair, [&](const GUID& plain, void** out) {
    const GUID& iid = adapter.traits().has_immediates ? spi::IND2ManaQueuePair::kIid : plain;
    if (queues.shared_receives != nullptr) {
      return adapter.nd().CreateQueuePairWithSrq(
          iid, &queues.receive_results, &queues.transmit_results, queues.shared_receives, context,
          narrow(sizes.tx_depth), narrow(sizes.tx_sge), narrow(sizes.inline_size), out);
    }
    return adapter.nd().CreateQueuePair(iid, &queues.receive_results, &queues.transmit_results,
                                        context, narrow(sizes.rx_depth), narrow(sizes.tx_depth),
                                        narrow(sizes.rx_sge), narrow(sizes.tx_sge),
                                        narrow(sizes.inline_size), out);
  });
}

}  // namespace ndverbs::core
