#pragma once

#include <fmt/format.h>

#include "base/log.hpp"
#include "os/address.hpp"
#include "soft/time.hpp"

// Formatting inside the log call keeps its allocation behind that call's guard.
template <>
struct fmt::formatter<ndverbs::os::SocketAddress> : fmt::formatter<fmt::string_view> {
  auto format(const ndverbs::os::SocketAddress& address, format_context& context) const {
    return formatter<string_view>::format(address.text(), context);
  }
};

namespace ndverbs::soft {

// Log lines that a peer can cause. They are rate-limited, so that a peer cannot flood the log.
class PeerLog {
 public:
  static constexpr int kLinesPerPeriod = 10;
  static constexpr std::chrono::seconds kPeriod{60};

  template <class... Arguments>
  void write(base::LogLevel level, fmt::format_string<Arguments...> format,
             Arguments&&... arguments) noexcept {
    Ration& ration = level == base::LogLevel::kWarn ? warnings_ : details_;
    if (const Time now = Clock::now(); now >= ration.renewal) ration = {now + kPeriod};
    if (ration.used == kLinesPerPeriod) return;
    base::log(level, format, std::forward<Arguments>(arguments)...);
    if (++ration.used == kLinesPerPeriod) {
      base::log(level, "more such lines are left out for up to {} s", kPeriod.count());
    }
  }

 private:
  struct Ration {
    Time renewal = Time::min();
    int used = 0;
  };

  Ration warnings_;
  Ration details_;
};

}  // namespace ndverbs::soft
