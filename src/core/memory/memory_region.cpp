#include "core/memory/memory_region.hpp"

#include "core/create.hpp"
#include "spi/verbs_queue_pair.hpp"

namespace ndverbs::core {
namespace {

// Without kMrDoNotSecureVm a driver secures the range, so that it cannot be freed while it is
// registered. Linux allows such a free, and only a registration cache needs it forbidden.
ULONG registration_flags(Access access) {
  return spi::kMrDoNotSecureVm | (access.local_write ? spi::kMrLocalWrite : 0) |
         (access.read_sink ? spi::kMrLocalWrite | spi::kMrReadSink : 0) |
         (access.remote_read ? spi::kMrRemoteRead : 0) |
         (access.remote_write ? spi::kMrRemoteWrite : 0);
}

// Whether local write and read sink access can be added without giving the peer more access. On a
// card either may let the peer write: mlx4 allows that with local write, and iWARP places a Read
// Response just as it places an RDMA Write.
bool can_widen(const Adapter& adapter, Access access) {
  return access.widens_local && (adapter.traits().is_software || access.remote_write);
}

}  // namespace

MemoryRegion::MemoryRegion(std::shared_ptr<Adapter> adapter, ProtectionDomain& pd,
                           const void* buffer, std::size_t length, Access access)
    : adapter_(std::move(adapter)) {
  // ND cannot register zero bytes, and a zero-length transfer needs no registration.
  if (length == 0) return;
  region_ =
      create<spi::IND2MemoryRegion>("create a memory region", [&](const GUID& iid, void** out) {
        return adapter_->nd().CreateMemoryRegion(iid, adapter_->file(), out);
      });
  pd.add(*adapter_, *region_);
  if (access.remote_read || access.remote_write) pd.note_remote_access(*adapter_);
  const bool allows_atomics = access.remote_atomic && adapter_->traits().has_verbs_queue_pairs;
  const ULONG asked = registration_flags(access) | (allows_atomics ? spi::kMrRemoteAtomic : 0);
  const ULONG widened =
      asked | (can_widen(*adapter_, access) ? spi::kMrLocalWrite | spi::kMrReadSink : 0);
  HRESULT status = await(region_->Register(buffer, length, widened, request_.get()));
  // The added write access fails on read-only pages, which must still work as a send buffer.
  if (status == spi::kAccessViolation && (asked & spi::kMrLocalWrite) == 0 && widened != asked)
    status = await(region_->Register(buffer, length, asked, request_.get()));
  if (status == spi::kAccessViolation) {
    fail(EFAULT, "cannot register {} bytes at {}: not all of their pages are mapped{}", length,
         buffer, (asked & spi::kMrLocalWrite) != 0 ? " and writable" : " and readable");
  }
  if (status != spi::kSuccess)
    check(status, fmt::format("register {} bytes at {}", length, buffer));
  local_token_ = region_->GetLocalToken();
  remote_key_ = adapter_->convert_key(region_->GetRemoteToken());
}

// Deregisters first, because releasing a registered region leaves its pages locked.
MemoryRegion::~MemoryRegion() {
  if (region_) await(region_->Deregister(request_.get()));
}

HRESULT MemoryRegion::await(HRESULT status) noexcept {
  while (status == spi::kPending) status = region_->GetOverlappedResult(request_.get(), 1);
  return status;
}

}  // namespace ndverbs::core
