// Failures that a test asks for, through the library's NdProfileFail and NdProfileHasFailed.
#pragma once

#include <functional>

#include "spi/nd.hpp"

namespace ndverbs::profiles {

// The `nth` call from now fails, counted from one; 0 ends all failing. With `removal` the adapter
// is gone from that call on, and a negative `nth` removes it at once.
using Fail = void(long nth, bool removal);
using HasFailed = bool();

// Each call that can fail asks this first, except those that clean up. Any status but success is
// then that call's result.
HRESULT injected_failure() noexcept;
bool is_removed() noexcept;

// While it lives, `end_work` is called when the adapter is removed.
class RemovalWatch {
 public:
  explicit RemovalWatch(std::function<void()> end_work);
  RemovalWatch(const RemovalWatch&) = delete;
  RemovalWatch& operator=(const RemovalWatch&) = delete;
  ~RemovalWatch();
};

}  // namespace ndverbs::profiles
