// The sizes of a queue pair. Sizes that are each within the adapter's limits may be too large
// together, which shows only when the queue pair is created.
#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string>

#include "core/device/adapter.hpp"

namespace ndverbs::core {

struct QueueSizes {
  std::size_t tx_depth = 0;
  std::size_t rx_depth = 0;
  std::size_t tx_sge = 0;
  std::size_t rx_sge = 0;
  std::size_t inline_size = 0;

  bool operator==(const QueueSizes&) const = default;
  std::string text() const;
};

using SizeField = std::size_t QueueSizes::*;

// The fields in order of priority, for when not all fit: a program can work with a shallow queue,
// but not with too few SGEs.
inline constexpr std::array<SizeField, 5> kSizeFields{&QueueSizes::tx_sge, &QueueSizes::rx_sge,
                                                      &QueueSizes::inline_size,
                                                      &QueueSizes::tx_depth, &QueueSizes::rx_depth};

// The defaults of libfabric's verbs provider on Linux.
inline constexpr QueueSizes kDefaultSizes{384, 384, 4, 4, 256};

QueueSizes largest_sizes(const Adapter& adapter) noexcept;

// Whether each field is within `limits`.
bool within(const QueueSizes& sizes, const QueueSizes& limits) noexcept;

// Returns `chosen`, with each zero field set to its default, capped at the adapter's limit.
QueueSizes with_defaults(const Adapter& adapter, QueueSizes chosen,
                         const QueueSizes& defaults) noexcept;

// Creates trial queue pairs, from `wanted` downwards, to find sizes that the adapter accepts. No
// field goes below its value in `min`. Returns nothing if even `min` is too large.
std::optional<QueueSizes> fit_sizes(const Adapter& adapter, const QueueSizes& wanted,
                                    const QueueSizes& min = {});

// An error message that says that the adapter does not accept `wanted`, and which sizes would fit.
std::string describe_refusal(const Adapter& adapter, const QueueSizes& wanted);

// Whether a failure to create a queue pair means that its sizes were too large.
bool is_size_refusal(HRESULT status) noexcept;

// The ND queues that a queue pair is attached to.
struct AttachedQueues {
  spi::IUnknown& receive_results;
  spi::IUnknown& transmit_results;
  spi::IUnknown* shared_receives = nullptr;
};

HRESULT create_queue_pair(const Adapter& adapter, const QueueSizes& sizes,
                          const AttachedQueues& queues, void* context,
                          spi::Ref<spi::IND2QueuePair>& queue_pair) noexcept;

}  // namespace ndverbs::core
