// The provider's side of overlapped requests: finishing them on the client's own completion port
// or event. Linux has no such thing, so there our providers and clients share a convention.
#pragma once

#include <memory>
#include <unordered_map>

#include "os/mutex.hpp"
#include "os/platform.hpp"

namespace ndverbs::os {

// The provider's reference to a file, which outlives the client's handle.
class OverlappedFile {
 public:
  virtual ~OverlappedFile() = default;

  // Finishes a request that was begun, and never touches it afterwards. Calls no client code, so
  // the provider may hold its locks.
  virtual void finish(OVERLAPPED* request, HRESULT status) noexcept = 0;
};

// The files of one adapter. Thread-safe.
class OverlappedFiles {
 public:
  // Returns a handle for the client to close, or null if a system call fails.
  HANDLE create();
  // Null for a handle that did not come from create().
  std::shared_ptr<OverlappedFile> find(HANDLE handle) noexcept;

 private:
  static std::shared_ptr<OverlappedFile> open(HANDLE& client_handle);

  Mutex mutex_;
  // We are not told when the client closes a handle, so an entry stays until the handle is reused.
  std::unordered_map<HANDLE, std::shared_ptr<OverlappedFile>> files_;
};

// Marks a request as pending. Call it before returning ND_PENDING.
void begin_request(OVERLAPPED* request) noexcept;

// The request's status, which is ND_PENDING only if `wait` is false.
HRESULT request_status(OVERLAPPED* request, bool wait) noexcept;

}  // namespace ndverbs::os
