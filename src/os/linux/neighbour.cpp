#include "os/neighbour.hpp"

#include <linux/neighbour.h>
#include <linux/rtnetlink.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "os/socket.hpp"

namespace ndverbs::os {
namespace {

using NetlinkBytes = std::span<const std::uint8_t>;

// Returns a header of zeros if the bytes are too few.
template <class Header>
Header header_in(NetlinkBytes bytes) noexcept {
  Header header{};
  if (bytes.size() >= sizeof header) std::memcpy(&header, bytes.data(), sizeof header);
  return header;
}

// Messages and their attributes are padded alike.
NetlinkBytes after_padded(NetlinkBytes bytes, std::size_t length) noexcept {
  return bytes.subspan(std::min<std::size_t>(NLMSG_ALIGN(length), bytes.size()));
}

// The value of one of the attributes that follow a message's Body, or nothing.
template <class Body>
NetlinkBytes attribute_in(NetlinkBytes message, unsigned type) noexcept {
  for (NetlinkBytes rest = after_padded(message, sizeof(Body));;) {
    const auto attribute = header_in<rtattr>(rest);
    if (attribute.rta_len < sizeof attribute || attribute.rta_len > rest.size()) return {};
    if (attribute.rta_type == type) return rest.first(attribute.rta_len).subspan(sizeof attribute);
    rest = after_padded(rest, attribute.rta_len);
  }
}

// Calls `visit` for each reply of the wanted type. The kernel writes each part of its reply as the
// one before is read, so no read has to wait.
template <class Visit>
void ask_netlink(const nlmsghdr& request, unsigned wanted, Visit visit) noexcept {
  Socket socket;
  socket.open(AF_NETLINK, SOCK_RAW, NETLINK_ROUTE);
  if (socket.handle() < 0 || send(socket.handle(), &request, request.nlmsg_len, 0) < 0) return;
  std::array<std::uint8_t, 8192> part;
  for (ssize_t size = 0; (size = recv(socket.handle(), part.data(), part.size(), 0)) > 0;) {
    for (NetlinkBytes rest(part.data(), static_cast<std::size_t>(size)); !rest.empty();) {
      const auto header = header_in<nlmsghdr>(rest);
      if (header.nlmsg_type != wanted || header.nlmsg_len < sizeof header ||
          header.nlmsg_len > rest.size()) {
        return;
      }
      visit(rest.first(header.nlmsg_len).subspan(sizeof header));
      rest = after_padded(rest, header.nlmsg_len);
    }
  }
}

// The index of the interface whose link the host is on, or 0.
int link_of(const SocketAddress& local, const SocketAddress& host) noexcept {
  struct {
    nlmsghdr header;
    rtmsg route;
    std::array<std::uint8_t, 2 * (sizeof(rtattr) + sizeof(in6_addr))> attributes;
  } request{};
  request.header.nlmsg_type = RTM_GETROUTE;
  request.header.nlmsg_flags = NLM_F_REQUEST;
  request.route.rtm_family = static_cast<std::uint8_t>(host.family());
  std::size_t used = 0;
  const auto add = [&](std::uint16_t type, NetlinkBytes address) {
    const rtattr attribute{static_cast<std::uint16_t>(sizeof(rtattr) + address.size()), type};
    std::memcpy(&request.attributes[used], &attribute, sizeof attribute);
    std::ranges::copy(address, &request.attributes[used + sizeof attribute]);
    used += attribute.rta_len;
  };
  add(RTA_DST, host.host_bytes());
  if (!local.is_wildcard()) add(RTA_SRC, local.host_bytes());
  request.header.nlmsg_len = sizeof request - request.attributes.size() + used;
  int link = 0;
  ask_netlink(request.header, RTM_NEWROUTE, [&](NetlinkBytes route) {
    const bool direct = header_in<rtmsg>(route).rtm_type == RTN_UNICAST &&
                        attribute_in<rtmsg>(route, RTA_GATEWAY).empty();
    if (direct) link = header_in<int>(attribute_in<rtmsg>(route, RTA_OIF));
  });
  return link;
}

}  // namespace

Neighbour neighbour_state(const SocketAddress& local, const SocketAddress& host) noexcept {
  const int link = link_of(local, host);
  if (link == 0) return Neighbour::kElsewhere;
  const struct {
    nlmsghdr header;
    ndmsg filter;
  } request{{sizeof request, RTM_GETNEIGH, NLM_F_REQUEST | NLM_F_DUMP, 0, 0},
            {static_cast<std::uint8_t>(host.family()), 0, 0, 0, 0, 0, 0}};
  Neighbour found = Neighbour::kUnlisted;
  ask_netlink(request.header, RTM_NEWNEIGH, [&](NetlinkBytes message) {
    const auto entry = header_in<ndmsg>(message);
    if (entry.ndm_ifindex == link &&
        std::ranges::equal(attribute_in<ndmsg>(message, NDA_DST), host.host_bytes())) {
      const bool unresolved = (entry.ndm_state & (NUD_INCOMPLETE | NUD_FAILED)) != 0;
      found = unresolved ? Neighbour::kUnresolved : Neighbour::kResolved;
    }
  });
  return found;
}

}  // namespace ndverbs::os
