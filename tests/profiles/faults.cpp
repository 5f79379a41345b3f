#include "profiles/faults.hpp"

#include <atomic>
#include <map>

#include "os/module.hpp"
#include "os/mutex.hpp"

namespace ndverbs::profiles {
namespace {

std::atomic<long> calls_left;
std::atomic<bool> removes;
std::atomic<bool> failed;
os::Mutex watches_mutex;

auto& watches() {
  static auto& all = *new std::map<const RemovalWatch*, std::function<void()>>;
  return all;
}

void fail_now() {
  failed = true;
  if (!removes) return;
  const os::Guard guard(watches_mutex);
  for (const auto& [watch, end_work] : watches()) end_work();
}

}  // namespace

HRESULT injected_failure() noexcept {
  const bool fails = calls_left > 0 && calls_left.fetch_sub(1) == 1;
  if (fails) fail_now();
  if (is_removed()) return spi::kDeviceRemoved;
  return fails ? spi::kInsufficientResources : spi::kSuccess;
}

bool is_removed() noexcept { return removes && failed; }

RemovalWatch::RemovalWatch(std::function<void()> end_work) {
  const os::Guard guard(watches_mutex);
  watches().emplace(this, std::move(end_work));
}

RemovalWatch::~RemovalWatch() {
  const os::Guard guard(watches_mutex);
  watches().erase(this);
}

}  // namespace ndverbs::profiles

NDVERBS_EXPORT void NdProfileFail(long nth, bool removal) {
  using namespace ndverbs::profiles;
  failed = false;
  removes = removal;
  calls_left = nth;
  if (nth < 0) fail_now();
}

NDVERBS_EXPORT bool NdProfileHasFailed() { return ndverbs::profiles::failed; }
