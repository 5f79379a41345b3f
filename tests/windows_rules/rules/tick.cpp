// On Windows a timeout ends on a tick of the clock, and there are 64 to the second. Only a
// high-resolution timer ends on time. Under Wine every wait does.
#include "../rules.hpp"

namespace ndverbs::windows_rules {
namespace tick {
namespace {

constexpr DWORD kHighResolution = 2;  // CREATE_WAITABLE_TIMER_HIGH_RESOLUTION
constexpr LONGLONG kTickIn100Ns = 156'250;

// Every module starts with the system's functions, so one set of these serves them all.
decltype(&Sleep) next_sleep = nullptr;
decltype(&WaitOnAddress) next_on_address = nullptr;
decltype(&WaitForSingleObject) next_on_one = nullptr;
decltype(&WaitForMultipleObjects) next_on_many = nullptr;
decltype(&GetQueuedCompletionStatus) next_packet = nullptr;
decltype(&GetQueuedCompletionStatusEx) next_packets = nullptr;
decltype(&CreateWaitableTimerExW) next_create_timer = nullptr;

DWORD rounded(DWORD milliseconds) {
  if (milliseconds == INFINITE) return INFINITE;
  const LONGLONG ticks = (milliseconds * 10'000LL + kTickIn100Ns - 1) / kTickIn100Ns;
  return static_cast<DWORD>((ticks * kTickIn100Ns + 9'999) / 10'000);
}

void WINAPI sleep(DWORD time) { next_sleep(rounded(time)); }

BOOL WINAPI wait_on_address(volatile void* word, void* expected, SIZE_T size, DWORD time) {
  return next_on_address(word, expected, size, rounded(time));
}

DWORD WINAPI wait_on_one(HANDLE object, DWORD time) { return next_on_one(object, rounded(time)); }

DWORD WINAPI wait_on_many(DWORD count, const HANDLE* objects, BOOL all, DWORD time) {
  return next_on_many(count, objects, all, rounded(time));
}

BOOL WINAPI take_packet(HANDLE port, DWORD* bytes, ULONG_PTR* key, OVERLAPPED** request,
                        DWORD time) {
  return next_packet(port, bytes, key, request, rounded(time));
}

BOOL WINAPI take_packets(HANDLE port, OVERLAPPED_ENTRY* packets, ULONG room, ULONG* count,
                         DWORD time, BOOL alertable) {
  return next_packets(port, packets, room, count, rounded(time), alertable);
}

// An ordinary timer gains nothing over a timeout. Failing it is simpler than making it late.
HANDLE WINAPI create_timer(SECURITY_ATTRIBUTES* security, const wchar_t* name, DWORD flags,
                           DWORD access) {
  if ((flags & kHighResolution) != 0) return next_create_timer(security, name, flags, access);
  SetLastError(ERROR_NOT_SUPPORTED);
  return nullptr;
}

template <class Function>
bool redirect_if_used(HMODULE module, const char* name, Function* replacement, Function*& before) {
  return os::find_import(module, name) == nullptr ||
         os::redirect_import(module, name, replacement, before);
}

bool apply(HMODULE module) {
  return os::redirect_import(module, "WaitOnAddress", wait_on_address, next_on_address) &&
         redirect_if_used(module, "Sleep", sleep, next_sleep) &&
         redirect_if_used(module, "WaitForSingleObject", wait_on_one, next_on_one) &&
         redirect_if_used(module, "WaitForMultipleObjects", wait_on_many, next_on_many) &&
         redirect_if_used(module, "GetQueuedCompletionStatus", take_packet, next_packet) &&
         redirect_if_used(module, "GetQueuedCompletionStatusEx", take_packets, next_packets) &&
         redirect_if_used(module, "CreateWaitableTimerExW", create_timer, next_create_timer);
}

const Rule rule(apply);

}  // namespace
}  // namespace tick

bool round_waits_to_ticks(HMODULE module) { return tick::apply(module); }

}  // namespace ndverbs::windows_rules
