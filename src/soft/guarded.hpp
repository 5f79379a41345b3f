#pragma once

#include <exception>
#include <new>

#include "spi/status.hpp"

namespace ndverbs::soft {

// Turns exceptions into a status. Every exception here means that a resource has run out.
template <class Action>
HRESULT guarded(Action action) noexcept {
  try {
    return action();
  } catch (const std::bad_alloc&) {
    return spi::kNoMemory;
  } catch (const std::exception&) {
    return spi::kInsufficientResources;
  }
}

}  // namespace ndverbs::soft
