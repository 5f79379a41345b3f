// The status word of overlapped requests, for the two implementations of OverlappedFile.
#pragma once

#include "os/mutex.hpp"
#include "os/platform.hpp"

namespace ndverbs::os {

inline constexpr HRESULT kRequestPending = 0x103;

// Held from storing a status until the request has been handed over, so that whoever sees the
// status may free the request.
inline Mutex request_mutex;
inline Condition request_finished;

// The caller holds request_mutex.
inline void store_request_status(OVERLAPPED* request, HRESULT status) noexcept {
  request->InternalHigh = 0;
  request->Internal = static_cast<ULONG>(status);
  request_finished.notify_all();
}

// Windows' convention: the low bit of the event keeps a request off the completion port.
inline bool goes_to_port(const OVERLAPPED* request) noexcept {
  return (reinterpret_cast<std::uintptr_t>(request->hEvent) & 1) == 0;
}

}  // namespace ndverbs::os
