// Memory regions, and the windows that are bound to them.
#pragma once

#include <unordered_set>

#include "base/byte_order.hpp"
#include "soft/nd/child.hpp"

namespace ndverbs::soft {

// ND's remote token is the key in network byte order. This converts in either direction.
inline UINT32 swap_remote_token(UINT32 value) { return base::byte_swap(value); }

class MemoryWindow;

// Registering pins nothing and finishes at once: it checks the pages, and enters their range in
// the key table.
class MemoryRegion final : public OverlappedChild<spi::IND2MemoryRegion> {
 public:
  MemoryRegion(Adapter& adapter, File file) : OverlappedChild(adapter, std::move(file)) {}
  ~MemoryRegion() override;

  HRESULT CancelOverlappedRequests() noexcept override { return spi::kSuccess; }
  HRESULT Register(const void* buffer, SIZE_T length, ULONG flags,
                   OVERLAPPED* overlapped) noexcept override;
  HRESULT Deregister(OVERLAPPED* overlapped) noexcept override;
  UINT32 GetLocalToken() noexcept override { return key_; }
  UINT32 GetRemoteToken() noexcept override { return swap_remote_token(key_); }

  // With the lock held.
  void set_protection_domain(ProtectionDomain domain) { protection_domain_ = domain; }

 private:
  friend MemoryWindow;

  ProtectionDomain protection_domain_ = 0;
  std::atomic<std::uint32_t> key_{0};
  std::unordered_set<MemoryWindow*> windows_;
};

class MemoryWindow final : public Child<spi::IND2MemoryWindow> {
 public:
  explicit MemoryWindow(Adapter& adapter) : Child(adapter) {}
  ~MemoryWindow() override;

  UINT32 GetRemoteToken() noexcept override { return swap_remote_token(key_); }

  // With the lock held.
  bool is_bound() const { return region_ != nullptr; }
  void set_protection_domain(ProtectionDomain domain) { protection_domain_ = domain; }
  // `keys` are those of the queue pair that binds it.
  HRESULT bind(const DomainKeys& keys, MemoryRegion& region, const void* buffer, SIZE_T length,
               ULONG flags) noexcept;
  void invalidate() noexcept;

 private:
  ProtectionDomain protection_domain_ = 0;
  MemoryRegion* region_ = nullptr;
  std::atomic<std::uint32_t> key_{0};
};

}  // namespace ndverbs::soft
