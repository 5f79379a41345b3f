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

// Zeros if the bytes are too few.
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

Neighbour state_in(NetlinkBytes entry, const SocketAddress& host) noexcept {
  for (NetlinkBytes rest = after_padded(entry, sizeof(ndmsg));;) {
    const auto attribute = header_in<rtattr>(rest);
    if (attribute.rta_len < sizeof attribute || attribute.rta_len > rest.size()) {
      return Neighbour::kUnlisted;
    }
    const NetlinkBytes value = rest.first(attribute.rta_len).subspan(sizeof attribute);
    if (attribute.rta_type == NDA_DST && std::ranges::equal(value, host.host_bytes())) {
      const bool unresolved =
          (header_in<ndmsg>(entry).ndm_state & (NUD_INCOMPLETE | NUD_FAILED)) != 0;
      return unresolved ? Neighbour::kUnresolved : Neighbour::kResolved;
    }
    rest = after_padded(rest, attribute.rta_len);
  }
}

}  // namespace

Neighbour neighbour_state(const SocketAddress& host) noexcept {
  const struct {
    nlmsghdr header;
    ndmsg filter;
  } request{{sizeof request, RTM_GETNEIGH, NLM_F_REQUEST | NLM_F_DUMP, 0, 0},
            {static_cast<std::uint8_t>(host.family()), 0, 0, 0, 0, 0, 0}};
  Socket socket;
  if (socket.open(AF_NETLINK, SOCK_RAW, NETLINK_ROUTE) != SocketError::kNone ||
      send(socket.handle(), &request, sizeof request, 0) < 0) {
    return Neighbour::kUnlisted;
  }
  // The system writes each part of the table as the one before is read, so no read has to wait.
  Neighbour found = Neighbour::kUnlisted;
  std::array<std::uint8_t, 8192> part;
  for (ssize_t size = 0; (size = recv(socket.handle(), part.data(), part.size(), 0)) > 0;) {
    for (NetlinkBytes rest(part.data(), static_cast<std::size_t>(size)); !rest.empty();) {
      const auto header = header_in<nlmsghdr>(rest);
      if (header.nlmsg_type != RTM_NEWNEIGH || header.nlmsg_len < sizeof header ||
          header.nlmsg_len > rest.size()) {
        return found;
      }
      found = std::max(found, state_in(rest.first(header.nlmsg_len).subspan(sizeof header), host));
      rest = after_padded(rest, header.nlmsg_len);
    }
  }
  return found;
}

}  // namespace ndverbs::os
