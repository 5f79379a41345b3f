// Winsock's own readiness calls scan every socket. The driver beneath it, AFD, instead takes one
// poll request for each socket and finishes it on a completion port.
#include "os/poller.hpp"

#include <winternl.h>

#include <array>
#include <span>
#include <system_error>
#include <utility>
#include <vector>

#include "os/completion_port.hpp"
#include "os/windows/error_text.hpp"
#include "os/windows/precise_timer.hpp"

namespace ndverbs::os {
namespace {

constexpr ULONG kAfdPollRequest = 0x00012024;
constexpr ULONG kAfdReadable = 0x0001 | 0x0080;  // Data, or a connection to accept.
constexpr ULONG kAfdWritable = 0x0004;
constexpr ULONG kAfdHungUp = 0x0008 | 0x0010 | 0x0100;  // Closed, reset, or failed to connect.
constexpr ULONG kAfdClosedHere = 0x0020;
constexpr DWORD kBaseHandleRequest = 0x48000022;  // SIO_BASE_HANDLE

constexpr std::chrono::milliseconds kCancelTimeout(1000);

// Cancelling a request searches all the requests on its AFD handle, so each handle gets few.
constexpr std::size_t kSocketsPerAfdHandle = 32;

using Packets = std::array<OVERLAPPED_ENTRY, 64>;

ULONG afd_mask(SocketEvents interest) {
  return kAfdHungUp | kAfdClosedHere | ((interest & kReadable) != 0 ? kAfdReadable : 0) |
         ((interest & kWritable) != 0 ? kAfdWritable : 0);
}

SocketEvents events_in(ULONG mask) {
  return ((mask & kAfdReadable) != 0 ? kReadable : 0) |
         ((mask & kAfdWritable) != 0 ? kWritable : 0) | ((mask & kAfdHungUp) != 0 ? kHungUp : 0);
}

FileHandle open_afd() {
  start_sockets();
  static wchar_t path[] = LR"(\Device\Afd\ndverbs)";
  UNICODE_STRING name{sizeof path - sizeof(wchar_t), sizeof path, path};
  OBJECT_ATTRIBUTES attributes{.Length = sizeof attributes, .ObjectName = &name};
  IO_STATUS_BLOCK result{};
  HANDLE afd = nullptr;
  const NTSTATUS status =
      NtCreateFile(&afd, SYNCHRONIZE, &attributes, &result, nullptr, 0,
                   FILE_SHARE_READ | FILE_SHARE_WRITE, FILE_OPEN, 0, nullptr, 0);
  if (status != 0) throw std::system_error(status, windows_category(), "opening AFD");
  return FileHandle(afd);
}

HANDLE checked_port(HANDLE port) {
  if (port == nullptr) {
    throw std::system_error(static_cast<int>(GetLastError()), windows_category(),
                            "CreateIoCompletionPort");
  }
  return port;
}

// Returns the socket that lies beneath any layered service provider.
SOCKET base_socket(SOCKET socket) {
  SOCKET base = socket;
  DWORD returned = 0;
  WSAIoctl(socket, kBaseHandleRequest, nullptr, 0, &base, sizeof base, &returned, nullptr, nullptr);
  return base;
}

}  // namespace

struct Poller::State {
  std::span<OVERLAPPED_ENTRY> collect(Packets& packets, DWORD milliseconds) const noexcept;
  void deliver(std::span<OVERLAPPED_ENTRY> packets) noexcept;
  void add_afd_handle();

  FileHandle port{checked_port(CreateIoCompletionPort(INVALID_HANDLE_VALUE, nullptr, 0, MAXDWORD))};
  std::vector<FileHandle> afd_handles;
  std::vector<HANDLE> vacancies;  // Each AFD handle, once for each socket that it has room for.
  PreciseTimer timer;
  std::size_t requests = 0;
  std::size_t forgotten = 0;  // Entries that have outlived their Watch.
  bool waiting = false;
  bool woken = false;
};

// The system writes to an entry until its poll request has finished, so it may outlive its Watch.
struct Poller::Entry {
  enum class Phase { kIdle, kRequested, kFinishing };

  struct AfdPoll {
    LONGLONG timeout;
    ULONG socket_count;
    ULONG exclusive;
    SOCKET socket;
    ULONG events;
    NTSTATUS status;
  };

  ~Entry() { state.vacancies.push_back(afd); }

  bool request() noexcept;
  void cancel() noexcept;
  void finish() noexcept;

  State& state;
  Watcher* watcher;
  SOCKET socket;
  HANDLE afd;
  SocketEvents interest = 0;
  SocketEvents requested = 0;
  Phase phase = Phase::kIdle;
  IO_STATUS_BLOCK result{};
  AfdPoll poll{};
};

bool Poller::Entry::request() noexcept {
  poll = {INT64_MAX, 1, 0, socket, afd_mask(interest), 0};
  result.Status = STATUS_PENDING;
  if (NtDeviceIoControlFile(afd, nullptr, nullptr, this, &result, kAfdPollRequest, &poll,
                            sizeof poll, &poll, sizeof poll) < 0) {
    return false;
  }
  requested = interest;
  phase = Phase::kRequested;
  ++state.requests;
  return true;
}

void Poller::Entry::cancel() noexcept {
  if (phase == Phase::kRequested) {
    phase = Phase::kFinishing;
    CancelIoEx(afd, reinterpret_cast<OVERLAPPED*>(&result));
  }
}

void Poller::Entry::finish() noexcept {
  --state.requests;
  phase = Phase::kFinishing;
  SocketEvents events = result.Status == 0 && poll.socket_count == 1 ? events_in(poll.events) : 0;
  events &= interest | kHungUp;
  if (interest != 0 && events != 0) watcher->on_ready(events);
  // A socket that cannot be watched any more must not be left to hang.
  if (interest != 0 && !request()) watcher->on_ready(kHungUp);
  if (phase == Phase::kRequested) return;
  phase = Phase::kIdle;
  if (watcher != nullptr) return;
  --state.forgotten;
  delete this;
}

std::span<OVERLAPPED_ENTRY> Poller::State::collect(Packets& packets,
                                                   DWORD milliseconds) const noexcept {
  ULONG count = 0;
  const bool found = GetQueuedCompletionStatusEx(
      port.get(), packets.data(), static_cast<ULONG>(packets.size()), &count, milliseconds, FALSE);
  return std::span(packets).first(found ? count : 0);
}

void Poller::State::deliver(std::span<OVERLAPPED_ENTRY> packets) noexcept {
  for (const OVERLAPPED_ENTRY& packet : packets) {
    if (packet.lpOverlapped != nullptr) {
      reinterpret_cast<Entry*>(packet.lpOverlapped)->finish();
    } else if (woken) {
      // This wake-up packet was meant for the waiting thread, so post it again.
      PostQueuedCompletionStatus(port.get(), 0, 0, nullptr);
    }
  }
}

void Poller::State::add_afd_handle() {
  FileHandle afd = open_afd();
  checked_port(CreateIoCompletionPort(afd.get(), port.get(), 0, 0));
  // Reserve for every socket, so that an entry can give its place back without allocating.
  vacancies.reserve((afd_handles.size() + 1) * kSocketsPerAfdHandle);
  vacancies.insert(vacancies.end(), kSocketsPerAfdHandle,
                   afd_handles.emplace_back(std::move(afd)).get());
}

void Poller::Forget::operator()(Entry* entry) const noexcept {
  entry->watcher = nullptr;
  entry->interest = 0;
  entry->cancel();
  if (entry->phase == Entry::Phase::kIdle) {
    delete entry;
  } else {
    ++entry->state.forgotten;
  }
}

Poller::Poller() : state_(std::make_unique<State>()) {}

// Every request has been cancelled. One that does not finish is leaked rather than freed in use.
Poller::~Poller() {
  Packets storage;
  while (state_->requests > 0) {
    const auto packets = state_->collect(storage, kCancelTimeout.count());
    if (packets.empty()) break;
    state_->deliver(packets);
  }
}

Poller::Watch Poller::watch(SocketHandle socket, Watcher& watcher) {
  if (state_->vacancies.empty()) state_->add_afd_handle();
  Watch watch(new Entry{*state_, &watcher, base_socket(socket), state_->vacancies.back()});
  state_->vacancies.pop_back();
  return watch;
}

// A pending request for more events than are wanted may stand. One for fewer is cancelled, and is
// made again when it has finished.
bool Poller::set_interest(Entry& entry, SocketEvents interest) noexcept {
  entry.interest = interest;
  if (entry.phase == Entry::Phase::kIdle) return interest == 0 || entry.request();
  if ((interest & ~entry.requested & ~kHungUp) != 0) entry.cancel();
  return true;
}

// A poll request finishes only once, so it costs nothing for each packet and need not be suspended.
bool Poller::suspend_watch(Entry& /*entry*/, bool /*suspended*/) noexcept { return true; }

void Poller::dispatch() noexcept {
  Packets storage;
  state_->deliver(state_->collect(storage, 0));
}

bool Poller::wait(Lock& lock, Deadline deadline) noexcept {
  Packets storage;
  state_->waiting = true;
  lock.mutex()->unlock();
  // A completion port is signalled while it holds a packet.
  const bool waited = PreciseTimer::is_needed_for(deadline) && Clock::now() < deadline &&
                      state_->timer.set(deadline) &&
                      state_->timer.wait(state_->port.get()) != PreciseTimer::kFailed;
  const auto packets =
      state_->collect(storage, waited ? 0 : static_cast<DWORD>(milliseconds_until(deadline)));
  lock.mutex()->lock();
  state_->waiting = state_->woken = false;
  state_->deliver(packets);
  return true;
}

// The waiting thread may have collected a request, and then needs the lock to finish it.
void Poller::finish_forgetting(Lock& lock) noexcept {
  const Deadline deadline = Deadline::clock::now() + kCancelTimeout;
  for (dispatch(); state_->forgotten > 0 && Deadline::clock::now() < deadline; dispatch()) {
    lock.unlock();
    SwitchToThread();
    lock.lock();
  }
}

void Poller::wake() noexcept {
  if (state_->waiting && !std::exchange(state_->woken, true)) {
    PostQueuedCompletionStatus(state_->port.get(), 0, 0, nullptr);
  }
}

}  // namespace ndverbs::os
