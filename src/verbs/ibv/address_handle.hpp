// Address handles, which say where a datagram goes.
#pragma once

#include "verbs/ibv/gid_table.hpp"

namespace ndverbs::verbs {

class AddressHandle final : public ibv_ah {
 public:
  AddressHandle(ProtectionDomain& own_pd, const ibv_ah_attr& vector);

  const spi::Path& path() const noexcept { return path_; }

 private:
  core::UseRef<ProtectionDomain> pd_;
  spi::Path path_;
};

}  // namespace ndverbs::verbs
