#pragma once

#include "fabric/info/addresses.hpp"

namespace ndverbs::fabric {

// fi_getinfo: 0 and a list, or -FI_ENODATA and one log line with the reason.
int get_info(const Query& query, fi_info*& found);

}  // namespace ndverbs::fabric
