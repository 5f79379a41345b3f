#pragma once

#include "fabric/info/addresses.hpp"

namespace ndverbs::fabric {

// Implements fi_getinfo. Returns 0 and a list, or -FI_ENODATA after logging the reason once.
int get_info(const Query& query, fi_info*& found);

}  // namespace ndverbs::fabric
