// The sizes of a queue pair. An adapter may refuse together what it allows one by one, and says so
// only when the queue pair is made.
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

// In the order in which they are kept when not all fit: a program can live with a shallow queue,
// but not with a vector that is too short.
inline constexpr std::array<SizeField, 5> kSizeFields{&QueueSizes::tx_sge, &QueueSizes::rx_sge,
                                                      &QueueSizes::inline_size,
                                                      &QueueSizes::tx_depth, &QueueSizes::rx_depth};

// Those of Linux's verbs provider.
inline constexpr QueueSizes kDefaultSizes{384, 384, 4, 4, 256};

QueueSizes largest_sizes(const Adapter& adapter) noexcept;

// Whether each field is within `limits`.
bool within(const QueueSizes& sizes, const QueueSizes& limits) noexcept;

// `chosen`, with each field that is zero taken from `defaults` as far as the adapter allows.
QueueSizes with_defaults(const Adapter& adapter, QueueSizes chosen,
                         const QueueSizes& defaults) noexcept;

// Tries queue pairs, from `wanted` downwards, until one opens. No field goes below its value in
// `least`; empty if that does not open either.
std::optional<QueueSizes> fit_sizes(const Adapter& adapter, const QueueSizes& wanted,
                                    const QueueSizes& min = {});

// The one line that says `wanted` was refused, and what would fit.
std::string describe_refusal(const Adapter& adapter, const QueueSizes& wanted);

// Whether a status from making a queue pair is about its sizes.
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
