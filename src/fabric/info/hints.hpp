// Matches a program's hints against what an adapter supports.
#pragma once

#include "fabric/info/info_builder.hpp"

namespace ndverbs::fabric {

// Narrows `builder` to what `hints` ask for, apart from sizes and addresses. Throws ENODATA naming
// the first field that cannot be met.
void apply_hints(InfoBuilder& builder, const fi_info* hints, std::uint32_t version);

}  // namespace ndverbs::fabric
