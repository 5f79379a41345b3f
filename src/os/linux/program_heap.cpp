#include "os/program_heap.hpp"

#include <cstdlib>

namespace ndverbs::os {

void* allocate_for_program(size_t size) noexcept { return std::calloc(1, size); }

void free_for_program(void* block) noexcept { std::free(block); }

}  // namespace ndverbs::os
