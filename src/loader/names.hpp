// libfabric's constants by name, up to version 2.6.
#pragma once

#include <rdma/fabric.h>

#include <cstdint>
#include <string>
#include <string_view>

namespace ndverbs::loader {

// Returns the name of `value` in the enumeration `type`, or "Unknown".
std::string_view enum_name(fi_type type, uint32_t value);

// Returns the names of the set bits, separated by commas. Unnamed bits follow in hexadecimal.
std::string flag_names(fi_type type, uint64_t flags);

}  // namespace ndverbs::loader
