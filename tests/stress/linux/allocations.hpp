// This program's operator new, which the libraries that it loads use too.
#pragma once

#include <cstddef>

namespace ndverbs::stress {

// These count blocks on all threads, since the program began.
std::size_t allocations_made();
std::size_t allocations_alive();

}  // namespace ndverbs::stress
