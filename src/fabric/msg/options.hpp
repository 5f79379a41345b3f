// fi_getopt and fi_setopt.
#pragma once

#include "core/device/queue_sizes.hpp"
#include "fabric/entry.hpp"

namespace ndverbs::fabric {

// A posted request cannot be taken back from an adapter, so there is no fi_cancel.
constexpr fi_ops_ep endpoint_ops(decltype(fi_ops_ep::getopt) get, decltype(fi_ops_ep::setopt) set) {
  return {sizeof(fi_ops_ep), kUnsupported, get,          set,
          kUnsupported,      kUnsupported, kUnsupported, kUnsupported};
}

int write_option(std::size_t option, void* value, std::size_t* length) noexcept;

// Returns the value of an endpoint's option, or nothing if there is no such option.
std::optional<std::size_t> option_value(int name, const core::QueueSizes& sizes,
                                        const core::Adapter& adapter) noexcept;

// Returns the queue size that an option sets, or null if it sets none.
core::SizeField option_field(int name) noexcept;

}  // namespace ndverbs::fabric
