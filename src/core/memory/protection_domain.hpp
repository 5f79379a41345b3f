// A protection domain: the regions and queues among which a key is valid. Only an adapter with
// spi::IProtectionDomains enforces it; on any other, a key is valid throughout the adapter.
#pragma once

#include "core/device/adapter.hpp"

namespace ndverbs::core {

// A protection domain keeps no adapter open, so each call takes the adapter. Calls are thread-safe.
class ProtectionDomain {
 public:
  ProtectionDomain() noexcept;
  ~ProtectionDomain();
  ProtectionDomain(const ProtectionDomain&) = delete;
  ProtectionDomain& operator=(const ProtectionDomain&) = delete;

  // Puts a region, queue pair or shared receive queue into this domain, before its first use.
  void add(const Adapter& adapter, spi::IUnknown& object) const;
  // Records that this domain has a region with remote access. Warns, once for the library, if
  // another domain has one too and the adapter cannot keep their keys apart.
  void note_remote_access(const Adapter& adapter);

 private:
  UINT64 number_;
  bool is_listed_ = false;  // Set once note_remote_access() has recorded this domain.
};

}  // namespace ndverbs::core
