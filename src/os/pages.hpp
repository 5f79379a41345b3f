// The program's pages. A card pins what is registered, but software only has the addresses, and
// the program may free or protect the pages behind them at any time.
#pragma once

#include <cstddef>
#include <memory>
#include <type_traits>

namespace ndverbs::os {

enum class PageAccess { kRead, kWrite };

// Whether every page of the range allows `access` now. The check changes no byte, and its cost does
// not grow with a long range. Call it with no lock held, since the first call takes the dynamic
// loader's lock.
[[nodiscard]] bool pages_allow(const void* start, std::size_t length, PageAccess access) noexcept;

// The system-specific part of access_pages().
[[nodiscard]] bool call_catching_faults(void (*function)(void*), void* argument) noexcept;

// Runs `action`, and returns false if it stopped at a page that it may not touch. Nothing is
// unwound then, so it must be a plain copy or sum that has no destructor and takes no lock. There
// is no system call, and faults elsewhere still reach the program's own handlers.
template <class Action>
[[nodiscard]] bool access_pages(Action&& action) noexcept {
  using Callable = std::remove_reference_t<Action>;
  return call_catching_faults([](void* callable) { (*static_cast<Callable*>(callable))(); },
                              const_cast<std::remove_const_t<Callable>*>(std::addressof(action)));
}

}  // namespace ndverbs::os
