#include "os/interfaces.hpp"

#include <algorithm>

#include "os/fork.hpp"
#include "os/mutex.hpp"

namespace ndverbs::os {
namespace {

struct KeptList {
  Mutex mutex;
  std::vector<LocalAddress> addresses;
  Clock::time_point read_at;
};

// It is never destroyed, since a program may call us from its own destructors.
KeptList& kept_list() {
  static auto* const list = new KeptList;
  return *list;
}

}  // namespace

std::vector<LocalAddress> local_addresses() {
  const Clock::time_point now = Clock::now();
  std::vector<LocalAddress> addresses = read_interfaces();
  KeptList& kept = kept_list();
  const AtWork at_work;
  const Guard guard(kept.mutex);
  if (now >= kept.read_at) {  // Another thread may have begun later and finished sooner.
    kept.addresses = addresses;
    kept.read_at = now;
  }
  return addresses;
}

std::vector<LocalAddress> recent_local_addresses(const SocketAddress& wanted,
                                                 Clock::duration max_age) {
  {
    KeptList& kept = kept_list();
    const AtWork at_work;
    const Guard guard(kept.mutex);
    const auto is_wanted = [&](const LocalAddress& local) {
      return local.address.same_host(wanted);
    };
    if (Clock::now() - kept.read_at <= max_age && std::ranges::any_of(kept.addresses, is_wanted)) {
      return kept.addresses;
    }
  }
  return local_addresses();
}

}  // namespace ndverbs::os
