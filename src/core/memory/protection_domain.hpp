// The regions and queues among which a key works. Only an adapter that has
// spi::IProtectionDomains enforces it; on any other, a key works throughout the adapter.
#pragma once

#include "core/device/adapter.hpp"

namespace ndverbs::core {

// It does not keep an adapter open, so each call names the adapter. Thread-safe.
class ProtectionDomain {
 public:
  ProtectionDomain() noexcept;
  ~ProtectionDomain();
  ProtectionDomain(const ProtectionDomain&) = delete;
  ProtectionDomain& operator=(const ProtectionDomain&) = delete;

  // Takes in a region, queue pair or shared receive queue that has not been used yet.
  void add(const Adapter& adapter, spi::IUnknown& object) const;
  // Warns, once in the library's life, if the adapter cannot keep this domain's remote keys apart
  // from another's.
  void note_remote_access(const Adapter& adapter);

 private:
  UINT64 number_;
  bool is_listed_ = false;  // By note_remote_access().
};

}  // namespace ndverbs::core
