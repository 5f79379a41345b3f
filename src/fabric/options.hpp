// The options and flags of endpoints.
#pragma once

#include "core/device/queue_sizes.hpp"
#include "fabric/entry.hpp"

namespace ndverbs::fabric {

// A posted request cannot be taken back from an adapter, so this table has no fi_cancel.
constexpr fi_ops_ep endpoint_ops(decltype(fi_ops_ep::getopt) get, decltype(fi_ops_ep::setopt) set) {
  return {sizeof(fi_ops_ep), kUnsupported, get,          set,
          kUnsupported,      kUnsupported, kUnsupported, kUnsupported};
}

int write_option(std::size_t option, void* value, std::size_t* length) noexcept;
std::size_t read_option(const void* value, std::size_t length);

// Implements FI_GETOPSFLAG and FI_SETOPSFLAG.
int control_default_flags(int command, void* argument, std::uint64_t& transmit,
                          std::uint64_t& receive);

// Throws unless an endpoint that has these completion queues may bind another with `flags`.
void check_queue_binding(std::uint64_t flags, bool has_transmit_queue, bool has_receive_queue);

// Returns the value of an endpoint's option, or nothing if there is no such option.
std::optional<std::size_t> option_value(int name, const core::QueueSizes& sizes,
                                        const core::Adapter& adapter) noexcept;

// Returns the queue size that an option sets, or null if it sets none.
core::SizeField option_field(int name) noexcept;

}  // namespace ndverbs::fabric
