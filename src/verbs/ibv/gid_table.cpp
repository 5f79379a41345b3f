#include "verbs/ibv/gid_table.hpp"

#include <algorithm>
#include <cstring>

#include "core/device/known_addresses.hpp"

namespace ndverbs::verbs {
namespace {

std::vector<os::LocalAddress> gids_in(const core::AdapterAddresses& machine, const Device& device) {
  std::vector<os::LocalAddress> table;
  for (const core::AdapterAddress& found : machine.all()) {
    if (found.name == device.core().name) table.push_back(found.local);
  }
  if (table.empty() || !device.has_verbs_queue_pairs()) return table;
  // Some programs take index 0, and others are given rxe's index for IPv4, which is 1.
  std::ranges::stable_partition(
      table, [](const os::LocalAddress& local) { return local.address.family() == AF_INET; });
  table.insert(table.begin(), table.front());
  return table;
}

// A server may make an address handle for each datagram, so this uses the cached addresses.
std::vector<os::LocalAddress> known_gids(const Context& context) {
  const Device& device = context.owner();
  return gids_in(*core::addresses_for(device.core().local.address), device);
}

// A link-local GID takes its scope from `neighbour`, an address of the same interface.
os::SocketAddress address_of_gid(const ibv_gid& gid, const os::SocketAddress& neighbour) {
  sockaddr_in6 address{};
  if (neighbour.family() == AF_INET6) std::memcpy(&address, neighbour.get(), sizeof address);
  address.sin6_family = AF_INET6;
  std::memcpy(&address.sin6_addr, gid.raw, sizeof gid.raw);
  return os::SocketAddress::from(&address, sizeof address).value_or(os::SocketAddress{});
}

void check_port(std::uint32_t port) {
  if (port != kPort) fail(EINVAL, "there is no port {}; a device has only port 1", port);
}

ibv_gid_entry gid_entry(const Context& context, const os::LocalAddress& local,
                        std::uint32_t index) {
  const bool is_roce =
      core::Adapter::open(context.owner().core())->traits().transport == spi::Transport::kRoce;
  const std::uint32_t type = is_roce ? IBV_GID_TYPE_ROCE_V2 : IBV_GID_TYPE_IB;
  return {gid_of(local.address), index, kPort, type, 0};
}

const os::LocalAddress& gid_at(const std::vector<os::LocalAddress>& table, std::uint32_t index) {
  if (index >= table.size())
    fail(EINVAL, "there is no GID {}; the port has {}", index, table.size());
  return table[index];
}

ibv_gid_entry gid_entry(ibv_context* context, std::uint32_t port, std::uint32_t index) {
  const auto& own = ours<Context>(context);
  return gid_entry(own, gid_at(gid_table(own, port), index), index);
}

}  // namespace

std::vector<os::LocalAddress> gid_table(const Context& context, std::uint32_t port) {
  check_port(port);
  return gids_in(*core::present_addresses(), context.owner());
}

ibv_gid gid_of(const os::SocketAddress& address) noexcept {
  ibv_gid gid{};
  const auto bytes = address.host_bytes();
  if (address.family() == AF_INET) gid.raw[10] = gid.raw[11] = 0xFF;
  std::ranges::copy(bytes, std::end(gid.raw) - bytes.size());
  return gid;
}

spi::Path path_of(const Context& context, const ibv_ah_attr& vector) {
  check_port(vector.port_num);
  if (vector.is_global == 0)
    fail(EINVAL, "RoCE has no LIDs: set is_global and give the peer's GID (ibv_*_pingpong: -g 0)");
  const os::SocketAddress source = gid_at(known_gids(context), vector.grh.sgid_index).address;
  const os::SocketAddress destination = address_of_gid(vector.grh.dgid, source);
  if (destination.family() != source.family()) {
    fail(EINVAL, "GID {} is {}, which cannot reach {}: both ends need GIDs of one IP version",
         vector.grh.sgid_index, source.host(), destination.host());
  }
  const std::uint8_t first = destination.host_bytes().front();
  if (source.family() == AF_INET ? (first & 0xF0) == 0xE0 : first == 0xFF)
    unsupported("multicast", "send to each peer's own GID");
  if (destination.is_wildcard()) fail(EINVAL, "the address vector's dgid is empty");
  return {source, destination, vector.grh.traffic_class};
}

ibv_ah_attr address_vector_of(const Context& context, const spi::Path& path) {
  constexpr std::uint8_t kHopLimit = 64;
  const auto table = known_gids(context);
  const auto found = std::ranges::find_if(
      table, [&](const os::LocalAddress& local) { return local.address.same_host(path.source); });
  if (found == table.end())
    fail(ENOENT, "{} is not a GID of {}", path.source.host(), context.owner().core().name);
  return {.grh = {.dgid = gid_of(path.destination),
                  .sgid_index = static_cast<std::uint8_t>(found - table.begin()),
                  .hop_limit = kHopLimit,
                  .traffic_class = path.traffic_class},
          .is_global = 1,
          .port_num = kPort};
}

}  // namespace ndverbs::verbs

using namespace ndverbs;
using namespace ndverbs::verbs;

int ibv_query_gid(ibv_context* context, std::uint8_t port, int index, ibv_gid* gid) {
  return returning_minus_one(
      [&] { core::required(gid, "gid") = gid_entry(context, port, index).gid; });
}

int ibv_query_gid_type(ibv_context* context, std::uint8_t port, unsigned index,
                       ibv_gid_type_sysfs* type) {
  return returning_minus_one([&] {
    const bool is_roce = gid_entry(context, port, index).gid_type == IBV_GID_TYPE_ROCE_V2;
    core::required(type, "type") =
        is_roce ? IBV_GID_TYPE_SYSFS_ROCE_V2 : IBV_GID_TYPE_SYSFS_IB_ROCE_V1;
  });
}

int _ibv_query_gid_ex(ibv_context* context, std::uint32_t port, std::uint32_t index,
                      ibv_gid_entry* entry, std::uint32_t flags, std::size_t entry_size) {
  return returning_errno([&] {
    if (flags != 0 || entry_size != sizeof *entry) fail(EINVAL, "unknown flags or entry size");
    core::required(entry, "entry") = gid_entry(context, port, index);
  });
}

ssize_t _ibv_query_gid_table(ibv_context* context, ibv_gid_entry* entries, std::size_t max,
                             std::uint32_t flags, std::size_t entry_size) {
  std::uint32_t count = 0;
  const int error = returning_errno([&] {
    if (flags != 0 || entry_size != sizeof *entries) fail(EINVAL, "unknown flags or entry size");
    const auto& own = ours<Context>(context);
    const auto table = gid_table(own, kPort);
    if (table.size() > max) fail(EINVAL, "there are {} GIDs, and room for {}", table.size(), max);
    for (; count < table.size(); ++count) entries[count] = gid_entry(own, table[count], count);
  });
  return error != 0 ? ssize_t{-error} : ssize_t{count};
}
