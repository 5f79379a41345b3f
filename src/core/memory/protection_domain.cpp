#include "core/memory/protection_domain.hpp"

#include <algorithm>
#include <atomic>
#include <map>

#include "core/error.hpp"
#include "spi/protection_domains.hpp"

namespace ndverbs::core {
namespace {

std::atomic<UINT64> last_domain_number{0};

// The open protection domains that have registered memory for remote access on an adapter that does
// not enforce protection domains.
struct UnenforcedDomains {
  os::Mutex mutex;
  std::map<UINT64, const Adapter*> adapters;
  bool warned = false;
};

// The table is never destroyed, since a program may close a domain from a static destructor.
UnenforcedDomains& unenforced_domains() {
  static auto& domains = *new UnenforcedDomains;
  return domains;
}

}  // namespace

ProtectionDomain::ProtectionDomain() noexcept : number_(++last_domain_number) {}

ProtectionDomain::~ProtectionDomain() {
  if (!is_listed_) return;
  UnenforcedDomains& domains = unenforced_domains();
  const os::Guard guard(domains.mutex);
  domains.adapters.erase(number_);
}

void ProtectionDomain::add(const Adapter& adapter, spi::IUnknown& object) const {
  if (!adapter.traits().has_protection_domains) return;
  check(spi::query<spi::IProtectionDomains>(adapter.nd())->SetProtectionDomain(&object, number_),
        "set the protection domain");
}

void ProtectionDomain::note_remote_access(const Adapter& adapter) {
  if (adapter.traits().has_protection_domains) return;
  UnenforcedDomains& domains = unenforced_domains();
  const os::Guard guard(domains.mutex);
  if (domains.warned) return;
  domains.adapters[number_] = &adapter;
  is_listed_ = true;
  domains.warned = std::ranges::any_of(domains.adapters, [&](const auto& other) {
    return other.first != number_ && other.second == &adapter;
  });
  if (domains.warned) {
    base::warn(
        "a second protection domain has registered memory for remote access, and this adapter's "
        "driver cannot keep domains apart: each key works on all of the process's connections");
  }
}

}  // namespace ndverbs::core
