// libfabric's constants that the 1.17 headers lack, for the provider and the loader. Newer headers
// check the public ones, which tests/interop/test_headers.py makes use of.
#pragma once

#include <rdma/fabric.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>

#include <cstddef>
#include <cstdint>
#include <optional>

namespace ndverbs::libfabric {

inline constexpr int kOptMaxMsgSize = 12;
inline constexpr int kOptMaxTaggedSize = 13;
inline constexpr int kOptMaxRmaSize = 14;
inline constexpr int kOptInjectMsgSize = 16;
inline constexpr int kOptInjectTaggedSize = 17;
inline constexpr int kOptInjectRmaSize = 18;
inline constexpr int kTypeCqErrEntry = 33;
inline constexpr int kTypeWaitObj = 35;
inline constexpr int kErrorNoMr = 270;
inline constexpr int kErrorFirewallAddr = 271;

// The size of fi_domain_attr in 2.6. No other structure in an fi_info has grown since 1.17.
inline constexpr std::size_t kDomainAttrSize = 224;
static_assert(sizeof(fi_domain_attr) <= kDomainAttrSize);
static_assert(sizeof(fi_info) == 120 && sizeof(fi_tx_attr) == 80 && sizeof(fi_rx_attr) == 64 &&
              sizeof(fi_ep_attr) == 96 && sizeof(fi_fabric_attr) == 32);

#if FI_VERSION(FI_MAJOR_VERSION, FI_MINOR_VERSION) >= FI_VERSION(1, 22)
static_assert(kOptMaxMsgSize == FI_OPT_MAX_MSG_SIZE);
static_assert(kOptMaxTaggedSize == FI_OPT_MAX_TAGGED_SIZE);
static_assert(kOptInjectTaggedSize == FI_OPT_INJECT_TAGGED_SIZE);
static_assert(kOptMaxRmaSize == FI_OPT_MAX_RMA_SIZE);
static_assert(kOptInjectMsgSize == FI_OPT_INJECT_MSG_SIZE);
static_assert(kOptInjectRmaSize == FI_OPT_INJECT_RMA_SIZE);
static_assert(kTypeCqErrEntry == FI_TYPE_CQ_ERR_ENTRY);
static_assert(kErrorNoMr == FI_ENOMR);
#endif

#if FI_VERSION(FI_MAJOR_VERSION, FI_MINOR_VERSION) >= FI_VERSION(2, 6)
static_assert(kTypeWaitObj == FI_TYPE_WAIT_OBJ);
static_assert(kErrorFirewallAddr == FI_EFIREWALLADDR);
static_assert(kDomainAttrSize == sizeof(fi_domain_attr));
#endif

// The flags below are private to libfabric, so no installed header can check them.

// OFI_CORE_PROV_ONLY: a utility provider such as ofi_rxm is calling fi_getinfo.
inline constexpr std::uint64_t kCoreProvOnly = std::uint64_t{1} << 59;

// OFI_PRIORITY marks ofi_rxm's credit messages. It is bit 22 up to libfabric 1.20, and 62 since.
inline constexpr std::uint64_t kPriority = std::uint64_t{1} << 22 | std::uint64_t{1} << 62;

// ofi_rxm passes private registration flags, such as OFI_MR_NOCACHE, in the top bits.
inline constexpr std::uint64_t kPrivateMrFlags = std::uint64_t{0xF} << 60;

// Where ofi_prov_context has disable_layering: after a type, and one other flag that was an int
// until 1.17.
constexpr std::optional<std::size_t> disable_layering_offset(std::uint32_t version) {
  if (version < FI_VERSION(1, 13)) return std::nullopt;
  return version < FI_VERSION(1, 17) ? 8 : 5;
}

}  // namespace ndverbs::libfabric
