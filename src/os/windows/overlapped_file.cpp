// A provider is never told the client's completion port, so it can reach the port only through real
// I/O on the client's file. The file is a pipe, and a request is finished by reading one byte with
// the request's OVERLAPPED. Some clients look only at how that read ends, so the read must fail
// when the request has failed.
#include "os/overlapped_file.hpp"

#include <winternl.h>

#include <atomic>
#include <string>

#include "os/completion_port.hpp"
#include "os/request_status.hpp"

extern "C" NTSTATUS NTAPI NtReadFile(HANDLE file, HANDLE event, void* apc, void* apc_context,
                                     IO_STATUS_BLOCK* status, void* buffer, ULONG length,
                                     LARGE_INTEGER* offset, ULONG* key);

namespace ndverbs::os {
namespace {

constexpr auto kRequestCancelled = static_cast<HRESULT>(0xC0000120);  // STATUS_CANCELLED

FileHandle owned_file(HANDLE handle) {
  return FileHandle(handle == INVALID_HANDLE_VALUE ? nullptr : handle);
}

class PipeFile final : public OverlappedFile {
 public:
  PipeFile(FileHandle reader, FileHandle writer)
      : reader_(std::move(reader)), writer_(std::move(writer)) {}

  void finish(OVERLAPPED* request, HRESULT status) noexcept override {
    const Guard guard(request_mutex);
    read_byte(event_of(request), goes_to_port(request) ? request : nullptr);
    store_request_status(request, status);
    if (status >= 0) {
      write_message(1);
    } else if (status == kRequestCancelled) {
      CancelIoEx(reader_.get(), nullptr);
    } else {
      // A message that is too long fails the read with STATUS_BUFFER_OVERFLOW. Cancelling the read
      // would not do, since clients pass over a cancellation in silence.
      write_message(2);
      read_byte(nullptr, nullptr);
    }
  }

 private:
  void read_byte(HANDLE event, OVERLAPPED* packet) const noexcept {
    // These are static because the system may write them after the file has gone. Nobody reads
    // them.
    static IO_STATUS_BLOCK read_status;
    static char byte;
    NtReadFile(reader_.get(), event, nullptr, packet, &read_status, &byte, 1, nullptr, nullptr);
  }

  void write_message(DWORD size) const noexcept {
    constexpr char kBytes[2] = {};
    DWORD written = 0;
    WriteFile(writer_.get(), kBytes, size, &written, nullptr);
  }

  FileHandle reader_;
  FileHandle writer_;
};

}  // namespace

std::shared_ptr<OverlappedFile> OverlappedFiles::open(HANDLE& client_handle) {
  static std::atomic<std::uint64_t> serial;
  // The counter's address tells apart two copies of this code in one process.
  const std::wstring name = LR"(\\.\pipe\ndverbs-)" + std::to_wstring(GetCurrentProcessId()) +
                            L"-" + std::to_wstring(reinterpret_cast<std::uintptr_t>(&serial)) +
                            L"-" + std::to_wstring(GetTickCount64()) + L"-" +
                            std::to_wstring(++serial);
  FileHandle reader = owned_file(CreateNamedPipeW(
      name.c_str(), PIPE_ACCESS_INBOUND | FILE_FLAG_OVERLAPPED | FILE_FLAG_FIRST_PIPE_INSTANCE,
      PIPE_TYPE_MESSAGE | PIPE_READMODE_MESSAGE | PIPE_REJECT_REMOTE_CLIENTS, 1, 0, 4096, 0,
      nullptr));
  if (!reader) return nullptr;
  FileHandle writer =
      owned_file(CreateFileW(name.c_str(), GENERIC_WRITE, 0, nullptr, OPEN_EXISTING, 0, nullptr));
  if (!writer) return nullptr;
  SetFileCompletionNotificationModes(
      reader.get(), FILE_SKIP_COMPLETION_PORT_ON_SUCCESS | FILE_SKIP_SET_EVENT_ON_HANDLE);

  HANDLE source = reader.get();
  auto file = std::make_shared<PipeFile>(std::move(reader), std::move(writer));
  HANDLE process = GetCurrentProcess();
  if (!DuplicateHandle(process, source, process, &client_handle, 0, FALSE, DUPLICATE_SAME_ACCESS)) {
    return nullptr;
  }
  return file;
}

void begin_request(OVERLAPPED* request) noexcept {
  const Guard guard(request_mutex);
  if (HANDLE event = event_of(request)) ResetEvent(event);
  request->Internal = kRequestPending;
}

}  // namespace ndverbs::os
