// Registered memory.
#pragma once

#include <memory>

#include "core/memory/protection_domain.hpp"

namespace ndverbs::core {

struct Access {
  bool local_write = false;  // The region can hold receive buffers.
  bool read_sink = false;    // The region can be the destination of our RDMA Reads.
  bool remote_read = false;
  bool remote_write = false;
  bool remote_atomic = false;  // Ignored unless the adapter has atomics.
  // Adds local_write and read_sink if the pages are writable and the peer gains no access by it.
  bool widens_local = false;
};

class MemoryRegion {
 public:
  MemoryRegion(std::shared_ptr<Adapter> adapter, ProtectionDomain& pd, const void* buffer,
               std::size_t length, Access access);
  ~MemoryRegion();

  std::uint32_t local_token() const noexcept { return local_token_; }
  // The rkey, in the byte order that a Linux peer expects.
  std::uint32_t remote_key() const noexcept { return remote_key_; }

 private:
  HRESULT await(HRESULT status) noexcept;

  std::shared_ptr<Adapter> adapter_;
  os::AwaitedRequest request_;
  spi::Ref<spi::IND2MemoryRegion> region_;
  std::uint32_t local_token_ = 0;
  std::uint32_t remote_key_ = 0;
};

}  // namespace ndverbs::core
