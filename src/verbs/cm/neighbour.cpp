#include "verbs/cm/neighbour.hpp"

#include "base/log.hpp"
#include "os/neighbour.hpp"

namespace ndverbs::verbs {
namespace {

constexpr std::chrono::milliseconds kDefaultResolveTimeout{2000};
constexpr std::chrono::milliseconds kMaxPause{250};

// Sends a probe, since a system resolves a link address only when it has something to send.
bool ask_for_link_address(const os::SocketAddress& local, const os::SocketAddress& host) noexcept {
  return os::HostProbe().send(local, host) == os::SocketError::kNone;
}

}  // namespace

std::unique_ptr<NeighbourWait> NeighbourWait::start(const os::SocketAddress& local,
                                                    const os::SocketAddress& host,
                                                    std::chrono::milliseconds timeout,
                                                    OnEnd on_end) {
  if (host.is_loopback() || host.same_host(local)) return nullptr;
  const os::Neighbour state = os::neighbour_state(local, host);
  if (state == os::Neighbour::kResolved || state == os::Neighbour::kElsewhere ||
      !ask_for_link_address(local, host)) {
    return nullptr;
  }
  return std::make_unique<NeighbourWait>(
      local, host, timeout.count() > 0 ? timeout : kDefaultResolveTimeout, std::move(on_end));
}

NeighbourWait::NeighbourWait(const os::SocketAddress& local, const os::SocketAddress& host,
                             std::chrono::milliseconds timeout, OnEnd on_end)
    : local_(local),
      host_(host),
      timeout_(timeout),
      on_end_(std::move(on_end)),
      deadline_(os::Clock::now() + timeout),
      alarm_([this] { look(); }) {
  const os::Guard control(core::control_mutex);
  alarm_.set(os::Clock::now() + pause_);
}

void NeighbourWait::look() noexcept {
  const os::Deadline now = os::Clock::now();
  if (os::neighbour_state(local_, host_) != os::Neighbour::kUnresolved) {
    on_end_(true);
  } else if (now >= deadline_) {
    base::warn("cannot resolve {}: no host on the link of {} answered for it in {} ms",
               host_.host(), local_.host(), timeout_.count());
    on_end_(false);
  } else {
    // The system stops asking after a few seconds, and the program may want to wait longer.
    if (pause_ == kMaxPause) ask_for_link_address(local_, host_);
    pause_ = std::min(2 * pause_, kMaxPause);
    alarm_.set(std::min(now + pause_, deadline_));
  }
}

}  // namespace ndverbs::verbs
