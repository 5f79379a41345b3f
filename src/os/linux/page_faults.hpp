#pragma once

namespace ndverbs::os {

// Puts our handler of SIGSEGV and SIGBUS in front of the program's, once.
void install_fault_handler() noexcept;
// False if the program has since put a handler of its own in front.
bool fault_handler_is_first() noexcept;

}  // namespace ndverbs::os
