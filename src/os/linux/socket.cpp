#include "os/socket.hpp"

#include <netinet/tcp.h>
#include <sys/ioctl.h>
#include <sys/uio.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "os/fork.hpp"

namespace ndverbs::os {
namespace {

tcp_info tcp_state_of(SocketHandle socket) noexcept {
  tcp_info info{};
  socklen_t size = sizeof info;
  getsockopt(socket, IPPROTO_TCP, TCP_INFO, &info, &size);
  return info;
}

Transfer transfer_of(ssize_t result) noexcept {
  return result >= 0 ? Transfer{static_cast<std::size_t>(result)}
                     : Transfer{0, last_socket_error()};
}

}  // namespace

SocketError socket_error(int code) noexcept {
  switch (code) {
    case 0: return SocketError::kNone;
    case EAGAIN:
    case EINPROGRESS:
    case EINTR: return SocketError::kWouldBlock;
    case ECONNREFUSED: return SocketError::kRefused;
    case ECONNRESET:
    case ECONNABORTED:
    case EPIPE: return SocketError::kReset;
    case ETIMEDOUT: return SocketError::kTimedOut;
    case EHOSTUNREACH:
    case EHOSTDOWN: return SocketError::kHostUnreachable;
    case ENETUNREACH:
    case ENETDOWN:
    case EINVAL:  // From a loopback address to any other.
      return SocketError::kNetworkUnreachable;
    case EADDRINUSE: return SocketError::kAddressInUse;
    case EADDRNOTAVAIL:
    case EAFNOSUPPORT: return SocketError::kAddressUnavailable;
    case EACCES:
    case EPERM: return SocketError::kForbidden;
    case EMFILE:
    case ENFILE:
    case ENOBUFS:
    case ENOMEM: return SocketError::kNoResources;
    case EMSGSIZE: return SocketError::kTooLong;
    case EFAULT: return SocketError::kBadBuffer;
    default: return SocketError::kOther;
  }
}

SocketError last_socket_error() noexcept { return socket_error(errno); }

SocketError Socket::open(int family, int type, int protocol) noexcept {
  close();
  handle_ = socket(family, type | SOCK_NONBLOCK | SOCK_CLOEXEC, protocol);
  set_own_descriptor(handle_, true);
  return handle_ == kNoSocket ? last_socket_error() : SocketError::kNone;
}

void TcpSocket::allow_prompt_rebinding() noexcept { set_option(SOL_SOCKET, SO_REUSEADDR, 1); }

SocketError TcpSocket::open_listener_at(const SocketAddress& local) noexcept {
  return open_at(local);
}

SocketError TcpSocket::listen() noexcept {
  return ::listen(handle(), SOMAXCONN) == 0 ? SocketError::kNone : last_socket_error();
}

void TcpSocket::prepare_to_connect(const SocketAddress& /*peer*/) noexcept {}

SocketError TcpSocket::accept(TcpSocket& connection, SocketAddress& peer) noexcept {
  sockaddr_in6 address{};
  socklen_t size = sizeof address;
  const int accepted =
      accept4(handle(), reinterpret_cast<sockaddr*>(&address), &size, SOCK_NONBLOCK | SOCK_CLOEXEC);
  if (accepted < 0) return last_socket_error();
  set_own_descriptor(accepted, true);
  connection = TcpSocket(accepted);
  peer = SocketAddress::from(&address, size).value_or(SocketAddress());
  return SocketError::kNone;
}

void TcpSocket::tune(std::chrono::milliseconds timeout) noexcept {
  constexpr int kProbes = 5;
  const auto seconds = static_cast<int>(timeout.count() / 1000);
  set_option(IPPROTO_TCP, TCP_NODELAY, 1);
  set_option(IPPROTO_TCP, TCP_KEEPIDLE, std::max(seconds / 2, 1));
  set_option(IPPROTO_TCP, TCP_KEEPINTVL, std::max(seconds / 2 / kProbes, 1));
  set_option(IPPROTO_TCP, TCP_KEEPCNT, kProbes);
  set_option(SOL_SOCKET, SO_KEEPALIVE, 1);
}

std::optional<std::size_t> TcpSocket::unacknowledged_bytes() const noexcept {
  int bytes = 0;
  if (ioctl(handle(), TIOCOUTQ, &bytes) != 0) return std::nullopt;
  // The count goes stale when the connection is reset.
  return tcp_state_of(handle()).tcpi_state == TCP_CLOSE ? 0 : bytes;
}

// TCP_USER_TIMEOUT is not used: it also ends a connection whose peer answers with a zero window.
bool TcpSocket::is_ignored(std::chrono::milliseconds timeout) const noexcept {
  const tcp_info info = tcp_state_of(handle());
  return (info.tcpi_retransmits > 1 || info.tcpi_probes > 1) &&
         info.tcpi_last_ack_recv >= timeout.count();
}

std::uint32_t TcpSocket::segment_size() const noexcept {
  return static_cast<std::uint32_t>(option(IPPROTO_TCP, TCP_MAXSEG));
}

Transfer TcpSocket::send(std::span<const std::span<const std::byte>> slices,
                         bool ends_segment) noexcept {
  const int flags = MSG_NOSIGNAL | (ends_segment ? MSG_EOR : 0);
  if (slices.size() == 1) {
    return transfer_of(::send(handle(), slices[0].data(), slices[0].size(), flags));
  }
  std::array<iovec, kMaxSlices> vectors;
  std::ranges::transform(slices, vectors.begin(), [](std::span<const std::byte> slice) {
    return iovec{const_cast<std::byte*>(slice.data()), slice.size()};
  });
  const msghdr message{.msg_iov = vectors.data(), .msg_iovlen = slices.size()};
  return transfer_of(sendmsg(handle(), &message, flags));
}

Transfer TcpSocket::receive(std::span<std::byte> first, std::span<std::byte> second) noexcept {
  if (first.empty()) return transfer_of(recv(handle(), second.data(), second.size(), 0));
  iovec vectors[] = {{first.data(), first.size()}, {second.data(), second.size()}};
  msghdr message{.msg_iov = vectors, .msg_iovlen = std::size(vectors)};
  return transfer_of(recvmsg(handle(), &message, 0));
}

void TcpSocket::finish_sending() noexcept { shutdown(handle(), SHUT_WR); }

}  // namespace ndverbs::os
