// The client's side of overlapped requests.
#pragma once

#include <memory>

#include "os/futex.hpp"
#include "os/platform.hpp"

namespace ndverbs::os {

struct CloseFile {
  void operator()(HANDLE file) const noexcept;
};

// What IND2Adapter::CreateOverlappedFile returns.
using FileHandle = std::unique_ptr<void, CloseFile>;

// A queue of finished requests. Thread-safe. Throws std::system_error if a system call fails.
class CompletionPort {
 public:
  CompletionPort();
  ~CompletionPort();
  CompletionPort(const CompletionPort&) = delete;
  CompletionPort& operator=(const CompletionPort&) = delete;

  // Makes the file's requests finish on this port. None may be pending when it is destroyed.
  void attach(HANDLE file);

  // Queues a request as if it had finished. It must not be in the queue already.
  void post(OVERLAPPED* request) noexcept;

  // The next finished request, or null at the deadline.
  OVERLAPPED* wait(Deadline deadline = kNever) noexcept;

 private:
  HANDLE port_;
};

// A request's event, without the low bit that keeps the request off the completion port.
inline HANDLE event_of(const OVERLAPPED* request) noexcept {
  return reinterpret_cast<HANDLE>(reinterpret_cast<std::uintptr_t>(request->hEvent) &
                                  ~std::uintptr_t{1});
}

// A request that is awaited with GetOverlappedResult, and never reaches a completion port.
class AwaitedRequest {
 public:
  AwaitedRequest();
  ~AwaitedRequest();  // NOLINT(performance-trivially-destructible): it is not on Windows.
  AwaitedRequest(const AwaitedRequest&) = delete;
  AwaitedRequest& operator=(const AwaitedRequest&) = delete;

  OVERLAPPED* get() noexcept { return &overlapped_; }

 private:
  OVERLAPPED overlapped_{};
};

}  // namespace ndverbs::os
