// libfabric's headers, and the constants and helpers that the whole provider uses with them.
#pragma once

#include "os/platform.hpp"

#include <rdma/fabric.h>
#include <rdma/fi_atomic.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_collective.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_eq.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_ext_ndverbs.h>
#include <rdma/fi_rma.h>
#include <rdma/fi_tagged.h>

#include <memory>

#include "base/libfabric_names.hpp"

namespace ndverbs::fabric {

// The completion levels that need an acknowledgement from the peer, and those that no adapter can
// report.
inline constexpr std::uint64_t kPeerLevels = FI_TRANSMIT_COMPLETE | FI_DELIVERY_COMPLETE;
inline constexpr std::uint64_t kUnsupportedLevels = FI_MATCH_COMPLETE | FI_COMMIT_COMPLETE;

// Before this version, mr_mode is an enumeration, and error entries have no err_data_size.
inline constexpr std::uint32_t kModernApi = FI_VERSION(1, 5);

struct FreeInfo {
  void operator()(fi_info* info) const noexcept { fi_freeinfo(info); }
};

using Info = std::unique_ptr<fi_info, FreeInfo>;

inline Info copy_info(const fi_info& info) {
  Info copy(fi_dupinfo(&info));
  if (!copy) throw std::bad_alloc();
  return copy;
}

}  // namespace ndverbs::fabric
