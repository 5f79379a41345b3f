// What Windows' loader is doing while it runs a DLL's constructors and destructors. Linux runs a
// library's with all threads alive and free to start and end, so both answers are false there.
#pragma once

namespace ndverbs::os {

#ifdef _WIN32

// The process is exiting, and Windows has ended its other threads wherever they stood. Their locks
// stay held, and nobody is left to finish a request.
bool threads_have_ended() noexcept;

// This thread is inside some DllMain, so no other thread can start or end until it returns.
bool holds_loader_lock() noexcept;

#else

constexpr bool threads_have_ended() noexcept { return false; }
constexpr bool holds_loader_lock() noexcept { return false; }

#endif

}  // namespace ndverbs::os
