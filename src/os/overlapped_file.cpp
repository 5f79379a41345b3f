#include "os/overlapped_file.hpp"

#include "os/completion_port.hpp"
#include "os/request_status.hpp"

namespace ndverbs::os {

HANDLE OverlappedFiles::create() {
  HANDLE opened = nullptr;
  auto file = open(opened);
  FileHandle handle(opened);
  if (!file) return nullptr;
  const Guard guard(mutex_);
  files_[opened] = std::move(file);
  return handle.release();
}

std::shared_ptr<OverlappedFile> OverlappedFiles::find(HANDLE handle) noexcept {
  const Guard guard(mutex_);
  const auto found = files_.find(handle);
  return found == files_.end() ? nullptr : found->second;
}

// The status word decides, not the event, because a client may have consumed the event already.
HRESULT request_status(OVERLAPPED* request, bool wait) noexcept {
  Lock lock(request_mutex);
  const auto status = [request] { return static_cast<HRESULT>(request->Internal); };
  if (wait) request_finished.wait_for(lock, [&] { return status() != kRequestPending; });
  return status();
}

}  // namespace ndverbs::os
