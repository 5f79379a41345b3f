#include "core/cm/request_limit.hpp"

#include "base/log.hpp"
#include "os/futex.hpp"

namespace ndverbs::core {

bool has_room_for_request(std::size_t pending) noexcept {
  if (pending < kMaxPendingConnectRequests) return true;
  static constinit os::Clock::time_point next_warning;  // Guarded by control_mutex.
  if (const auto now = os::Clock::now(); now >= next_warning) {
    next_warning = now + std::chrono::minutes(1);
    base::warn("rejecting connection requests: {} are already waiting for this program", pending);
  }
  return false;
}

}  // namespace ndverbs::core
