#pragma once

#include <rdma/fabric.h>

#include <string>

namespace ndverbs::loader {

// fi_tostr: the text for `data`, in libfabric's layout. `type` is an fi_type, perhaps a newer one.
std::string describe(const void* data, int type);

}  // namespace ndverbs::loader
