#include "fabric/rxm/atomic_targets.hpp"

#include "os/pages.hpp"

namespace ndverbs::fabric::rxm {

void AtomicTargets::add(std::uint64_t key, const Region& region) {
  // This also prepares access_pages(), which must not be done under a lock.
  if (!os::pages_allow(reinterpret_cast<void*>(region.start), 1, os::PageAccess::kRead)) return;
  const os::Guard guard(mutex_);
  regions_.insert_or_assign(key, region);
}

void AtomicTargets::remove(std::uint64_t key) noexcept {
  const os::Guard guard(mutex_);
  regions_.erase(key);
}

bool AtomicTargets::run(std::span<const rdm::RemoteBuffer> targets, rdm::Host::Rights rights,
                        const std::function<void()>& action) noexcept {
  const os::Guard guard(mutex_);
  const auto is_allowed = [&](const rdm::RemoteBuffer& target) {
    const auto found = regions_.find(target.key);
    if (found == regions_.end()) return false;
    const Region& region = found->second;
    const std::uint64_t offset = target.address - region.start;
    return offset <= region.size && target.size <= region.size - offset &&
           (region.rights.read || !rights.read) && (region.rights.write || !rights.write);
  };
  // The program may have freed a region's memory without closing the region.
  return std::ranges::all_of(targets, is_allowed) && os::access_pages(action);
}

}  // namespace ndverbs::fabric::rxm
