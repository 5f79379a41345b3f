#include "os/loader_state.hpp"

#include "os/platform.hpp"

#include <winternl.h>

extern "C" BOOLEAN NTAPI RtlDllShutdownInProgress();
extern "C" BOOL NTAPI RtlIsCriticalSectionLockedByThread(CRITICAL_SECTION* section);

namespace ndverbs::os {

bool threads_have_ended() noexcept { return RtlDllShutdownInProgress() != 0; }

// The headers do not name the PEB's LoaderLock field, which every 64-bit Windows has had.
bool holds_loader_lock() noexcept {
  constexpr std::size_t kLoaderLockOffset = 0x110;
  constexpr DWORD kProcessBlockOffset = offsetof(TEB, ProcessEnvironmentBlock);
#ifdef __GNUC__
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Warray-bounds"  // GCC takes the offset for a pointer.
#endif
  const DWORD64 process_block = __readgsqword(kProcessBlockOffset);
#ifdef __GNUC__
#pragma GCC diagnostic pop
#endif
  auto* const lock = *reinterpret_cast<CRITICAL_SECTION**>(process_block + kLoaderLockOffset);
  return RtlIsCriticalSectionLockedByThread(lock) != 0;
}

}  // namespace ndverbs::os
