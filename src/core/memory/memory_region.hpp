// Registered memory.
#pragma once

#include <memory>

#include "core/memory/protection_domain.hpp"

namespace ndverbs::core {

struct Access {
  bool local_write = false;  // Receives land in it.
  bool read_sink = false;    // Our own reads land in it.
  bool remote_read = false;
  bool remote_write = false;
  // Adds local_write and read_sink if the pages allow it, and it gives a peer no right.
  bool widens_local = false;
};

class MemoryRegion {
 public:
  MemoryRegion(std::shared_ptr<Adapter> adapter, ProtectionDomain& pd, const void* buffer,
               std::size_t length, Access access);
  ~MemoryRegion();

  std::uint32_t local_token() const noexcept { return local_token_; }
  // The number that a Linux peer uses.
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
