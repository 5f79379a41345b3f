#pragma once

namespace ndverbs::os {

// Sets errno as the program sees it, which may be on another C runtime than ours.
void set_program_errno(int number) noexcept;
int program_errno() noexcept;

}  // namespace ndverbs::os
