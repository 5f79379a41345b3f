#include "core/memory_region.hpp"

#include "core/create.hpp"

namespace ndverbs::core {
namespace {

ULONG registration_flags(Access access) {
  return (access.local_write ? spi::kMrLocalWrite : 0) |
         (access.read_sink ? spi::kMrLocalWrite | spi::kMrReadSink : 0) |
         (access.remote_read ? spi::kMrRemoteRead : 0) |
         (access.remote_write ? spi::kMrRemoteWrite : 0);
}

}  // namespace

MemoryRegion::MemoryRegion(std::shared_ptr<Adapter> adapter, const void* buffer, std::size_t length,
                           Access access)
    : adapter_(std::move(adapter)) {
  // ND has no empty region. One that is never registered serves empty transfers just as well.
  if (length == 0) return;
  region_ =
      create<spi::IND2MemoryRegion>("create a memory region", [&](const GUID& iid, void** out) {
        return adapter_->nd().CreateMemoryRegion(iid, adapter_->file(), out);
      });
  const HRESULT status =
      await(region_->Register(buffer, length, registration_flags(access), request_.get()));
  if (status != spi::kSuccess)
    check(status, fmt::format("register {} bytes at {}", length, buffer));
  local_token_ = region_->GetLocalToken();
  remote_key_ = adapter_->convert_key(region_->GetRemoteToken());
}

// A region that is released while registered keeps its pages locked.
MemoryRegion::~MemoryRegion() {
  if (region_) await(region_->Deregister(request_.get()));
}

HRESULT MemoryRegion::await(HRESULT status) noexcept {
  while (status == spi::kPending) status = region_->GetOverlappedResult(request_.get(), 1);
  return status;
}

}  // namespace ndverbs::core
