// Queries of a device and its port.
#include <algorithm>
#include <bit>
#include <cstring>

#include "base/roce_mtu.hpp"
#include "core/device/queue_sizes.hpp"
#include "verbs/ibv/gid_table.hpp"

namespace ndverbs::verbs {
namespace {

// ND has no limit on the number of objects.
constexpr int kManyObjects = 1 << 20;
constexpr __be16 kDefaultPartition = 0xFFFF;

int as_int(std::size_t limit) { return static_cast<int>(std::min<std::size_t>(limit, INT32_MAX)); }

std::shared_ptr<core::Adapter> adapter_of(ibv_context* context) {
  return core::Adapter::open(ours<Context>(context).owner().core());
}

ibv_mtu largest_mtu_within(std::uint32_t link_mtu) {
  return static_cast<ibv_mtu>(IBV_MTU_256 +
                              std::countr_zero(base::roce_mtu_within(link_mtu) / 256));
}

// A speed is two codes, for the number of lanes and a lane's rate. Verbs has none below 2.5 Gb/s.
void set_speed(ibv_port_attr& port, std::uint64_t bits_per_second) {
  struct Speed {
    std::uint64_t gigabits;
    std::uint8_t width;
    std::uint8_t lane_rate;
  };
  constexpr Speed kSpeeds[] = {{0, 1, 1},    {5, 1, 2},    {10, 1, 4},    {20, 2, 2},
                               {25, 1, 32},  {32, 2, 4},   {50, 1, 64},   {54, 2, 16},
                               {100, 2, 32}, {200, 2, 64}, {400, 2, 128}, {800, 4, 128}};
  for (const Speed& speed : kSpeeds) {
    if (speed.gigabits * 1'000'000'000 > bits_per_second) break;
    port.active_width = speed.width;
    port.active_speed = speed.lane_rate;
  }
}

ibv_port_attr port_attributes(ibv_context* context, std::uint8_t number) {
  constexpr std::uint8_t kDisabled = 3;
  constexpr std::uint8_t kLinkUp = 5;
  const auto addresses = gid_table(ours<Context>(context), number);
  const auto adapter = adapter_of(context);
  const os::LocalAddress& link =
      addresses.empty() ? ours<Context>(context).owner().core().local : addresses.front();
  const bool up = !addresses.empty() && link.has_carrier;
  ibv_port_attr port{};
  port.state = up ? IBV_PORT_ACTIVE : IBV_PORT_DOWN;
  port.phys_state = up ? kLinkUp : kDisabled;
  port.max_mtu = IBV_MTU_4096;
  port.active_mtu = largest_mtu_within(link.mtu);
  port.gid_tbl_len = static_cast<int>(addresses.size());
  port.port_cap_flags = IBV_PORT_CM_SUP | IBV_PORT_IP_BASED_GIDS;
  port.max_msg_sz = adapter->info().max_transfer_length;
  port.pkey_tbl_len = port.max_vl_num = 1;
  const bool infiniband = adapter->traits().transport == spi::Transport::kInfiniBand;
  port.link_layer = infiniband ? IBV_LINK_LAYER_INFINIBAND : IBV_LINK_LAYER_ETHERNET;
  set_speed(port, link.bits_per_second);
  return port;
}

ibv_device_attr device_attributes(ibv_context* context) {
  const auto adapter = adapter_of(context);
  const spi::AdapterInfo& info = adapter->info();
  const core::QueueSizes largest = core::largest_sizes(*adapter);
  ibv_device_attr device{};
  device.node_guid = device.sys_image_guid = ours<Context>(context).owner().guid();
  device.max_mr_size = info.max_registration_size;
  device.page_size_cap = 4096;
  device.vendor_id = info.vendor_id;
  device.vendor_part_id = info.device_id;
  device.max_qp = device.max_cq = device.max_mr = device.max_pd = kManyObjects;
  device.max_qp_wr = as_int(std::min(largest.tx_depth, largest.rx_depth));
  device.max_sge = as_int(std::min(largest.tx_sge, largest.rx_sge));
  device.max_sge_rd = as_int(info.max_read_sge);
  device.max_cqe = as_int(info.max_completion_queue_depth);
  device.max_qp_rd_atom = as_int(info.max_inbound_read_limit);
  device.max_res_rd_atom = device.max_qp_rd_atom * kManyObjects;
  device.max_qp_init_rd_atom = as_int(info.max_outbound_read_limit);
  if (adapter->traits().has_verbs_queue_pairs) {
    device.atomic_cap = IBV_ATOMIC_HCA;
    device.max_ah = kManyObjects;
    device.device_cap_flags = IBV_DEVICE_RC_RNR_NAK_GEN;
  }
  if (info.max_shared_receive_queue_depth != 0) {
    device.max_srq = kManyObjects;
    device.max_srq_wr = as_int(info.max_shared_receive_queue_depth);
    device.max_srq_sge = as_int(largest.rx_sge);
  }
  device.max_pkeys = device.phys_port_cnt = 1;
  return device;
}

}  // namespace

ibv_mtu mtu_of(const Device& device) noexcept {
  return largest_mtu_within(device.core().local.mtu);
}

}  // namespace ndverbs::verbs

using namespace ndverbs;
using namespace ndverbs::verbs;

int ibv_query_device(ibv_context* context, ibv_device_attr* attributes) {
  return returning_errno(
      [&] { core::required(attributes, "device_attr") = device_attributes(context); });
}

// The caller's structure may be the old one, which ends before the last field.
int(ibv_query_port)(ibv_context* context, std::uint8_t port, _compat_ibv_port_attr* attributes) {
  return returning_errno([&] {
    const ibv_port_attr found = port_attributes(context, port);
    std::memcpy(attributes, &found, offsetof(ibv_port_attr, port_cap_flags2));
  });
}

int ibv_query_pkey(ibv_context*, std::uint8_t port, int index, __be16* key) {
  return returning_minus_one([&] {
    if (port != kPort || index != 0) fail(EINVAL, "there is only partition key 0 of port 1");
    core::required(key, "pkey") = kDefaultPartition;
  });
}

int ibv_get_pkey_index(ibv_context*, std::uint8_t port, __be16 key) {
  return returning_minus_one([&] {
    if (port != kPort || key != kDefaultPartition)
      fail(ENOENT, "there is only partition 0xffff on port 1");
  });
}
