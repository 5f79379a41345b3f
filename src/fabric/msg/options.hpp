// fi_getopt and fi_setopt.
#pragma once

#include "core/device/queue_sizes.hpp"
#include "fabric/entry.hpp"

namespace ndverbs::fabric {

// A posted request cannot be taken back from an adapter, so there is no fi_cancel.
constexpr fi_ops_ep endpoint_ops(decltype(fi_ops_ep::getopt) get, decltype(fi_ops_ep::setopt) set) {
  return {sizeof(fi_ops_ep), kNotOffered, get,         set,
          kNotOffered,       kNotOffered, kNotOffered, kNotOffered};
}

int write_option(std::size_t option, void* value, std::size_t* length) noexcept;

// The value of an endpoint's option; empty if there is no such option.
std::optional<std::size_t> option_value(int name, const core::QueueSizes& sizes,
                                        const core::Adapter& adapter) noexcept;

// The size that an option sets; null if it sets none.
core::SizeField option_field(int name) noexcept;

}  // namespace ndverbs::fabric
