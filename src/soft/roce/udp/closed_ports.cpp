#include "soft/roce/udp/closed_ports.hpp"

#include <algorithm>
#include <span>

namespace ndverbs::soft::roce {
namespace {

// A change of holder takes 20 ms, plus whatever a busy machine makes the new one wait.
constexpr Duration kLongestHandover = std::chrono::milliseconds(500);
// Longer than the wait between two resends.
constexpr Duration kReportLifetime = std::chrono::seconds(5);

}  // namespace

bool ClosedPorts::confirm(const os::SocketAddress& host, Time now) noexcept {
  forget({}, now);
  for (Reports& known : std::span(reports_).first(count_)) {
    if (!known.host.same_host(host)) continue;
    known.last = now;
    return now >= known.first + kLongestHandover;
  }
  if (count_ < reports_.size()) reports_[count_++] = {host, now, now};
  return false;
}

void ClosedPorts::forget(const os::SocketAddress& host, Time now) noexcept {
  count_ -= std::ranges::remove_if(std::span(reports_).first(count_), [&](const Reports& known) {
              return known.host.same_host(host) || now > known.last + kReportLifetime;
            }).size();
}

}  // namespace ndverbs::soft::roce
