#include "os/interfaces.hpp"

#include <algorithm>

#include "os/fork.hpp"
#include "os/mutex.hpp"

namespace ndverbs::os {
namespace {

struct CachedList {
  Mutex mutex;
  std::vector<LocalAddress> addresses;
  Clock::time_point read_at;
};

// The list is never destroyed, since a program may call us from its own destructors.
CachedList& cached_list() {
  static auto* const list = new CachedList;
  return *list;
}

}  // namespace

std::vector<LocalAddress> local_addresses() {
  const Clock::time_point now = Clock::now();
  std::vector<LocalAddress> addresses = read_interfaces();
  CachedList& cached = cached_list();
  const AtWork at_work;
  const Guard guard(cached.mutex);
  if (now >= cached.read_at) {  // Another thread may have begun later and finished sooner.
    cached.addresses = addresses;
    cached.read_at = now;
  }
  return addresses;
}

std::vector<LocalAddress> recent_local_addresses(const SocketAddress& wanted,
                                                 Clock::duration max_age) {
  {
    CachedList& cached = cached_list();
    const AtWork at_work;
    const Guard guard(cached.mutex);
    const auto is_wanted = [&](const LocalAddress& local) {
      return local.address.same_host(wanted);
    };
    if (Clock::now() - cached.read_at <= max_age &&
        std::ranges::any_of(cached.addresses, is_wanted)) {
      return cached.addresses;
    }
  }
  return local_addresses();
}

}  // namespace ndverbs::os
