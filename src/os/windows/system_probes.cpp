#include "os/system_probes.hpp"

#include <algorithm>
#include <array>
#include <stdexcept>
#include <thread>

#include "os/loader_state.hpp"
#include "os/overlapped_file.hpp"
#include "os/udp_socket.hpp"
#include "os/windows/precise_timer.hpp"
#include "os/windows/socket_options.hpp"

namespace ndverbs::os {
namespace {

using namespace std::chrono_literals;

constexpr DWORD kLimitMs = 2000;

void must_succeed(SocketError error) {
  if (error != SocketError::kNone)
    throw std::runtime_error("a socket on loopback failed with " + std::to_string(GetLastError()));
}

SocketAddress loopback() {
  std::string error;
  return resolve({.node = "127.0.0.1", .numeric = true}, error).at(0);
}

struct TcpConnection {
  TcpConnection() {
    must_succeed(listener.open_listener_at(loopback()));
    must_succeed(listener.listen());
    must_succeed(client.open_at(loopback()));
    must_succeed(client.start_connect(listener.local_address()));
    WSAPOLLFD called{listener.handle(), POLLRDNORM, 0};
    WSAPoll(&called, 1, kLimitMs);
    SocketAddress peer;
    must_succeed(listener.accept(server, peer));
  }

  TcpSocket listener;
  TcpSocket client;
  TcpSocket server;
};

ProbeResult answer(bool holds, const char* if_so, const char* if_not) {
  return {holds, holds ? if_so : if_not};
}

FileHandle new_port() {
  return FileHandle(CreateIoCompletionPort(INVALID_HANDLE_VALUE, nullptr, 0, 0));
}

ProbeResult probe_port_wait() {
  const FileHandle port = new_port();
  if (WaitForSingleObject(port.get(), 0) != WAIT_TIMEOUT)
    return {false, "the wait on an empty port did not time out"};
  const std::jthread poster([&] {
    std::this_thread::sleep_for(20ms);
    PostQueuedCompletionStatus(port.get(), 0, 0, nullptr);
  });
  return answer(WaitForSingleObject(port.get(), kLimitMs) == WAIT_OBJECT_0,
                "a packet ended the wait", "the wait went on after a packet had come");
}

ProbeResult probe_pipe_failure() {
  constexpr std::array<DWORD, 2> kCancelledAndRefused{0xC0000120, 0xC0000236};
  const FileHandle port = new_port();
  OverlappedFiles files;
  const FileHandle handle(files.create());
  if (!handle) throw std::runtime_error("cannot create a named pipe");
  CreateIoCompletionPort(handle.get(), port.get(), 0, 0);
  for (const DWORD status : kCancelledAndRefused) {
    OVERLAPPED request{};
    begin_request(&request);
    files.find(handle.get())->finish(&request, static_cast<HRESULT>(status));
    DWORD bytes = 0;
    ULONG_PTR key = 0;
    OVERLAPPED* finished = nullptr;
    const BOOL succeeded = GetQueuedCompletionStatus(port.get(), &bytes, &key, &finished, kLimitMs);
    if (finished != &request) return {false, "no packet reached the port"};
    if (succeeded != 0) return {false, "a failed read reached the port as a success"};
  }
  return {true, "both reached the port as failures"};
}

ProbeResult probe_segment_size() {
  const std::uint32_t size = TcpConnection().client.segment_size();
  return {size != 0, size != 0 ? "it gave " + std::to_string(size) + " bytes on loopback"
                               : "the option cannot be read"};
}

ProbeResult probe_full_window() {
  TcpConnection connection;
  if (connection.client.set_option(IPPROTO_TCP, kTcpMaxRetransmitTime, 1) != SocketError::kNone)
    return {std::nullopt, "the option is refused"};
  const std::vector<std::byte> bytes(65536);
  for (const Deadline end = Clock::now() + 3s; Clock::now() < end;) {
    const SocketError error = connection.client.send(bytes).error;
    if (error == SocketError::kNone) continue;
    if (error != SocketError::kWouldBlock)
      return {false, "a limit of 1 s ended a connection whose window was full"};
    std::this_thread::sleep_for(50ms);
  }
  return {true, "with a limit of 1 s the connection outlived 3 s of a full window"};
}

ProbeResult probe_rebind() {
  TcpConnection connection;
  const SocketAddress address = connection.listener.local_address();
  connection.listener.close();
  return answer(TcpSocket().open_listener_at(address) == SocketError::kNone,
                "the port could be bound again", "the bind was refused");
}

ProbeResult probe_precise_timer() {
  PreciseTimer timer;
  const FileHandle never(CreateEventW(nullptr, FALSE, FALSE, nullptr));
  std::array<Clock::duration, 15> times{};
  for (Clock::duration& time : times) {
    const Deadline start = Clock::now();
    if (!timer.set(start + 1ms) || timer.wait(never.get()) == PreciseTimer::kFailed)
      return {false, "the timer failed"};
    time = Clock::now() - start;
  }
  std::ranges::sort(times);
  const auto median = std::chrono::ceil<std::chrono::microseconds>(times[times.size() / 2]);
  return {median < 5ms, "a wait of 1 ms took " + std::to_string(median.count()) + " us"};
}

ProbeResult probe_coalescing() {
  UdpSocket socket;
  must_succeed(socket.open_at(loopback()));
  return answer(socket.set_option(IPPROTO_UDP, kUdpCoalescedSize, UdpSocket::kMaxBurstBytes) ==
                    SocketError::kNone,
                "the option is accepted", "the option is refused, so each packet takes a call");
}

ProbeResult probe_loader_lock() {
  HMODULE ntdll = GetModuleHandleW(L"ntdll.dll");
  auto* const lock = export_of<LONG NTAPI(ULONG, ULONG*, ULONG_PTR*)>(ntdll, "LdrLockLoaderLock");
  auto* const unlock = export_of<LONG NTAPI(ULONG, ULONG_PTR)>(ntdll, "LdrUnlockLoaderLock");
  ULONG_PTR cookie = 0;
  if (lock == nullptr || unlock == nullptr || lock(0, nullptr, &cookie) != 0)
    return {std::nullopt, "the lock cannot be taken"};
  const bool is_seen = holds_loader_lock();
  unlock(0, cookie);
  return answer(is_seen && !holds_loader_lock(), "we see when this thread holds the lock",
                "the lock is not where we look");
}

ProbeResult probe_debug_runtime() {
  HMODULE runtime = LoadLibraryExW(L"ucrtbased.dll", nullptr, LOAD_LIBRARY_SEARCH_SYSTEM32);
  if (runtime == nullptr) return {std::nullopt, "the debug runtime is not installed"};
  const bool has_both = GetProcAddress(runtime, "_get_heap_handle") != nullptr &&
                        GetProcAddress(runtime, "_CrtIsValidHeapPointer") != nullptr;
  FreeLibrary(runtime);
  return answer(has_both, "it exports both", "an export is missing");
}

}  // namespace

std::vector<SystemProbe> system_probes() {
  return {{"port_wait", probe_port_wait},
          {"pipe_failure", probe_pipe_failure},
          {"segment_size", probe_segment_size},
          {"full_window", probe_full_window},
          {"rebind", probe_rebind},
          {"precise_timer", probe_precise_timer},
          {"coalescing", probe_coalescing},
          {"loader_lock", probe_loader_lock},
          {"debug_runtime", probe_debug_runtime}};
}

}  // namespace ndverbs::os
