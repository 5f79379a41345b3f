#pragma once

#include <array>
#include <csignal>

namespace ndverbs::os {

// The signals that a thread brings on itself by a faulty instruction.
inline constexpr std::array kFaultSignals{SIGSEGV, SIGBUS, SIGFPE, SIGILL};

}  // namespace ndverbs::os
