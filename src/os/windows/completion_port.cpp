#include "os/completion_port.hpp"

#include <system_error>

#include "os/windows/error_text.hpp"

namespace ndverbs::os {
namespace {

HANDLE checked_handle(HANDLE handle, const char* call) {
  if (handle == nullptr) {
    throw std::system_error(static_cast<int>(GetLastError()), windows_category(), call);
  }
  return handle;
}

}  // namespace

void CloseFile::operator()(HANDLE file) const noexcept { CloseHandle(file); }

CompletionPort::CompletionPort()
    : port_(checked_handle(CreateIoCompletionPort(INVALID_HANDLE_VALUE, nullptr, 0, 0),
                           "CreateIoCompletionPort")) {}

CompletionPort::~CompletionPort() { CloseHandle(port_); }

void CompletionPort::attach(HANDLE file) {
  checked_handle(CreateIoCompletionPort(file, port_, 0, 0), "CreateIoCompletionPort");
}

void CompletionPort::post(OVERLAPPED* request) noexcept {
  PostQueuedCompletionStatus(port_, 0, 0, request);
}

OVERLAPPED* CompletionPort::wait(Deadline deadline) noexcept {
  DWORD bytes = 0;
  ULONG_PTR key = 0;
  OVERLAPPED* request = nullptr;
  GetQueuedCompletionStatus(port_, &bytes, &key, &request,
                            static_cast<DWORD>(milliseconds_until(deadline)));
  return request;
}

// The kernel ignores a handle's low bit, which here keeps the request off the port.
AwaitedRequest::AwaitedRequest() {
  HANDLE event = checked_handle(CreateEventW(nullptr, TRUE, FALSE, nullptr), "CreateEvent");
  overlapped_.hEvent = reinterpret_cast<HANDLE>(reinterpret_cast<std::uintptr_t>(event) | 1);
}

AwaitedRequest::~AwaitedRequest() { CloseHandle(event_of(&overlapped_)); }

}  // namespace ndverbs::os
