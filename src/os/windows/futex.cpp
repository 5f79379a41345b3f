#include "os/futex.hpp"

#include "os/loader_state.hpp"
#include "os/platform.hpp"
#include "os/thread.hpp"

namespace ndverbs::os {

bool futex_wait(std::atomic<std::uint32_t>& word, std::uint32_t expected,
                Deadline deadline) noexcept {
  if (deadline == kNever && threads_have_ended()) abandon_exit();
  WaitOnAddress(&word, &expected, sizeof expected,
                static_cast<DWORD>(milliseconds_until(deadline)));
  return true;
}

void futex_wake_one(std::atomic<std::uint32_t>& word) noexcept { WakeByAddressSingle(&word); }

void futex_wake_all(std::atomic<std::uint32_t>& word) noexcept { WakeByAddressAll(&word); }

}  // namespace ndverbs::os
