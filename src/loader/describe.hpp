#pragma once

#include <rdma/fabric.h>

#include <string>

namespace ndverbs::loader {

// Implements fi_tostr: returns the text for `data`, in libfabric's layout. `type` is an fi_type,
// perhaps one newer than our headers.
std::string describe(const void* data, int type);

}  // namespace ndverbs::loader
