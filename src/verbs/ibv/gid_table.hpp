// A port's GID table, and the address vectors that index it.
#pragma once

#include "spi/verbs_queue_pair.hpp"
#include "verbs/ibv/context.hpp"

namespace ndverbs::verbs {

// Returns the port's addresses in the order of their GIDs. There are none while its link is down.
std::vector<os::LocalAddress> gid_table(const Context& context, std::uint32_t port);

// An IPv4 address takes its IPv4-mapped IPv6 form.
ibv_gid gid_of(const os::SocketAddress& address) noexcept;

// Checks an address vector as Linux does on RoCE, and returns the IP addresses that it names.
spi::Path path_of(const Context& context, const ibv_ah_attr& vector);
ibv_ah_attr address_vector_of(const Context& context, const spi::Path& path);

}  // namespace ndverbs::verbs
