#include "soft/nd/memory.hpp"

#include "os/mappings.hpp"

namespace ndverbs::soft {
namespace {

Rights right_if(ULONG flags, ULONG flag, Rights right) {
  return (flags & flag) == flag ? right : 0;
}

}  // namespace

MemoryRegion::~MemoryRegion() {
  const os::Guard guard(mutex());
  while (!windows_.empty()) (*windows_.begin())->invalidate();
  if (key_ != 0) adapter().state().keys.remove(key_);
}

HRESULT MemoryRegion::Register(const void* buffer, SIZE_T length, ULONG flags,
                               OVERLAPPED* overlapped) noexcept {
  if (buffer == nullptr) return spi::kInvalidParameter;
  if (length == 0) return spi::kInvalidBufferSize;
  const Rights rights = kLocalRead | right_if(flags, spi::kMrLocalWrite, kLocalWrite) |
                        right_if(flags, spi::kMrReadSink, kLocalWrite) |
                        right_if(flags, spi::kMrRemoteRead, kRemoteRead) |
                        right_if(flags, spi::kMrRemoteWrite, kRemoteWrite) |
                        right_if(flags, spi::kMrRemoteAtomic, kRemoteAtomic);
  const bool writes = (rights & (kLocalWrite | kRemoteWrite | kRemoteAtomic)) != 0;
  if (!adapter().stack().mappings().allow(
          buffer, length, writes ? os::PageAccess::kWrite : os::PageAccess::kRead)) {
    return spi::kAccessViolation;
  }
  const os::Guard guard(mutex());
  if (key_ != 0) return spi::kInvalidDeviceState;
  return guarded([&] {
    key_ = adapter().state().keys.add(buffer, length, rights, protection_domain_);
    return succeed(overlapped);
  });
}

HRESULT MemoryRegion::Deregister(OVERLAPPED* overlapped) noexcept {
  const os::Guard guard(mutex());
  if (key_ == 0) return spi::kInvalidDeviceState;
  if (!windows_.empty()) return spi::kDeviceBusy;
  adapter().state().keys.remove(key_.exchange(0));
  return succeed(overlapped);
}

MemoryWindow::~MemoryWindow() {
  const os::Guard guard(mutex());
  invalidate();
}

HRESULT MemoryWindow::bind(const DomainKeys& keys, MemoryRegion& region, const void* buffer,
                           SIZE_T length, ULONG flags) noexcept {
  const Rights needed = kLocalRead | right_if(flags, spi::kOpAllowWrite, kLocalWrite);
  if (is_bound()) return spi::kInvalidDeviceRequest;
  if (protection_domain_ != keys.domain() ||
      keys.check(region.key_, reinterpret_cast<std::uintptr_t>(buffer), length, needed) !=
          Access::kGranted) {
    return spi::kAccessViolation;
  }
  const HRESULT status = guarded([&] {
    region.windows_.insert(this);
    key_ = adapter().state().keys.add(buffer, length,
                                      right_if(flags, spi::kOpAllowRead, kRemoteRead) |
                                          right_if(flags, spi::kOpAllowWrite, kRemoteWrite),
                                      protection_domain_);
    region_ = &region;
    return spi::kSuccess;
  });
  if (status != spi::kSuccess) region.windows_.erase(this);
  return status;
}

// The stale token stays readable, as it does on a card.
void MemoryWindow::invalidate() noexcept {
  NDVERBS_ASSERT(mutex().is_owned());
  if (!is_bound()) return;
  adapter().state().keys.remove(key_);
  std::exchange(region_, nullptr)->windows_.erase(this);
}

}  // namespace ndverbs::soft
