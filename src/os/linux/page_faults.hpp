#pragma once

namespace ndverbs::os {

// Puts our handler of SIGSEGV and SIGBUS in front of the program's, once.
void install_fault_handler() noexcept;

}  // namespace ndverbs::os
