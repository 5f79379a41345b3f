// Builds an fi_info.
#pragma once

#include <string>

#include "core/device/queue_sizes.hpp"
#include "fabric/info/addresses.hpp"

namespace ndverbs::fabric {

inline constexpr std::uint64_t kMessageCaps = FI_SEND | FI_RECV;
inline constexpr std::uint64_t kRmaTargetCaps = FI_REMOTE_READ | FI_REMOTE_WRITE;
inline constexpr std::uint64_t kRmaCaps = FI_READ | FI_WRITE | kRmaTargetCaps;
inline constexpr std::uint64_t kDomainCaps = FI_LOCAL_COMM | FI_REMOTE_COMM;
inline constexpr int kRmaTargetMrMode = FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY;

struct InfoBuilder {
  // Starts from all that the adapter can do, with its sizes at their maxima.
  InfoBuilder(const core::AdapterAddress& device, const core::Adapter& adapter,
              std::uint32_t version);
  // Starts from a shallow copy of `info`, which must outlive the builder.
  explicit InfoBuilder(const fi_info& info);

  // Sets the attributes that depend on the adapter, apart from sizes.
  void set_device(const core::AdapterAddress& device, const core::Adapter& adapter);
  void set_sizes(const core::QueueSizes& sizes);
  // Turns the attributes of FI_EP_MSG into those of FI_EP_RDM, with its sizes at their maxima.
  void make_rdm();
  bool is_rdm() const noexcept { return endpoint.type == FI_EP_RDM; }

  // Returns the result as an fi_info that libfabric has allocated.
  Info publish();

  fi_info info{};
  fi_tx_attr tx{};
  fi_rx_attr rx{};
  fi_ep_attr endpoint{};
  fi_domain_attr domain{};
  fi_fabric_attr fabric{};
  std::string domain_name;
  std::string fabric_name;
  Route route;
  std::size_t shared_receive_depth = 0;
};

// Returns `chosen`, with the defaults of FI_EP_RDM in place of zeros.
core::QueueSizes rdm_sizes(core::QueueSizes chosen) noexcept;

// Returns the queue sizes in `info`, which may be null or incomplete. Missing sizes are zero.
core::QueueSizes sizes_in(const fi_info* info) noexcept;

// Returns `chosen`, with a shared receive context's default depth and iov limit in place of zeros.
core::QueueSizes shared_receive_sizes(const core::Adapter& adapter, const core::QueueSizes& chosen);

// Returns sizes with which a queue pair can be created. Nonzero sizes in `chosen` are kept; the
// rest are defaults, stepped down and logged if need be. Empty if the chosen sizes cannot be met.
std::optional<core::QueueSizes> sizes_that_open(const core::Adapter& adapter,
                                                const core::QueueSizes& chosen);

}  // namespace ndverbs::fabric
