#include "soft/roce/udp/silent_hosts.hpp"

#include "soft/roce/rc/queue_pair.hpp"

namespace ndverbs::soft::roce {

SilentHosts::SilentHosts(Reactor& reactor, ConnectionManager& manager, Duration timeout)
    : manager_(manager), timeout_(timeout), sweep_(reactor, [this] { forget_unused(); }) {}

std::optional<Time> SilentHosts::last_seen_stopped(const Path& hosts, Time now) noexcept try {
  Host* host = find(hosts);
  if (host == nullptr) {
    host = &hosts_.emplace_back(Host{hosts});
    sweep_.set(std::min(sweep_.when(), now + timeout_));
  }
  if (host->probed_at && now < *host->probed_at + probe_interval(timeout_)) {
    return host->seen_stopped_at;
  }
  // A running process's answer counts for several rounds, as the next ones may be lost.
  const bool runs = host->manager_heard_at && now < *host->manager_heard_at + timeout_ / 2;
  if (host->probe.take_answer() && !runs) host->seen_stopped_at = host->probed_at;
  host->probed_at = now;
  manager_.probe(hosts);
  host->probe.send(hosts.local, hosts.peer);
  return host->seen_stopped_at;
} catch (const std::bad_alloc&) {
  return std::nullopt;
}

void SilentHosts::on_mad(const Path& hosts, Time now) noexcept {
  if (Host* const host = find(hosts)) host->manager_heard_at = now;
}

SilentHosts::Host* SilentHosts::find(const Path& hosts) noexcept {
  for (Host& host : hosts_) {
    if (host.path.peer.same_host(hosts.peer) && host.path.local.same_host(hosts.local))
      return &host;
  }
  return nullptr;
}

void SilentHosts::forget_unused() noexcept {
  const Time now = Clock::now();
  hosts_.remove_if([&](const Host& host) { return host.probed_at < now - timeout_; });
  if (!hosts_.empty()) sweep_.set(now + timeout_);
}

}  // namespace ndverbs::soft::roce
