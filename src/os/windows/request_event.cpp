#include "os/request_event.hpp"

#include <system_error>

#include "os/completion_port.hpp"
#include "os/windows/error_text.hpp"

namespace ndverbs::os {
namespace {

class WindowsRequestEvent final : public RequestEvent {
 public:
  WindowsRequestEvent() {
    if (!interruption_) {
      throw std::system_error(static_cast<int>(GetLastError()), windows_category(), "CreateEvent");
    }
  }

  OVERLAPPED* get() noexcept override { return request_.get(); }

  void wait(Deadline deadline) noexcept override {
    const HANDLE events[] = {event_of(get()), interruption_.get()};
    WaitForMultipleObjects(2, events, FALSE, static_cast<DWORD>(milliseconds_until(deadline)));
  }

  void interrupt() noexcept override { SetEvent(interruption_.get()); }

 private:
  AwaitedRequest request_;
  FileHandle interruption_{CreateEventW(nullptr, FALSE, FALSE, nullptr)};
};

}  // namespace

std::unique_ptr<RequestEvent> RequestEvent::create() {
  return std::make_unique<WindowsRequestEvent>();
}

}  // namespace ndverbs::os
