// Memory that changes hands with a program, which may be built on another C runtime than ours.
#pragma once

#include <cstddef>

namespace ndverbs::os {

// Zeroed memory that the program's free() accepts. Null if there is none.
void* allocate_for_program(size_t size) noexcept;

// Frees a block from allocate_for_program() or from a C runtime's malloc(). A block whose owner
// cannot be told, such as a string literal, is left alone.
void free_for_program(void* block) noexcept;

}  // namespace ndverbs::os
