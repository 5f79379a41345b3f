#include "os/socket.hpp"

#include <mstcpip.h>

#include <algorithm>
#include <array>

#include "os/windows/socket_options.hpp"
#include "os/windows/tcp_info.hpp"
#include "os/windows/tcp_listeners.hpp"

namespace ndverbs::os {
namespace {

Transfer transfer_of(int result, DWORD bytes) noexcept {
  return result == 0 ? Transfer{bytes} : Transfer{0, last_socket_error()};
}

WSABUF buffer_of(std::span<const std::byte> bytes) noexcept {
  return {static_cast<ULONG>(bytes.size()),
          const_cast<char*>(reinterpret_cast<const char*>(bytes.data()))};
}

SocketError stop_blocking(SOCKET socket) noexcept {
  u_long on = 1;
  return ioctlsocket(socket, FIONBIO, &on) == 0 ? SocketError::kNone : last_socket_error();
}

}  // namespace

SocketError socket_error(int code) noexcept {
  static constexpr std::pair<int, SocketError> kMeanings[] = {
      {WSAEWOULDBLOCK, SocketError::kWouldBlock},
      {0, SocketError::kNone},
      {WSAECONNREFUSED, SocketError::kRefused},
      {WSAECONNRESET, SocketError::kReset},
      {WSAECONNABORTED, SocketError::kReset},
      {WSAESHUTDOWN, SocketError::kReset},
      {WSAETIMEDOUT, SocketError::kTimedOut},
      {WSAENETRESET, SocketError::kTimedOut},
      {WSAEHOSTUNREACH, SocketError::kHostUnreachable},
      {WSAEHOSTDOWN, SocketError::kHostUnreachable},
      {WSAENETUNREACH, SocketError::kNetworkUnreachable},
      {WSAENETDOWN, SocketError::kNetworkUnreachable},
      {WSAEINVAL, SocketError::kNetworkUnreachable},
      {WSAEADDRINUSE, SocketError::kAddressInUse},
      {WSAEADDRNOTAVAIL, SocketError::kAddressUnavailable},
      {WSAEAFNOSUPPORT, SocketError::kAddressUnavailable},
      {WSAEACCES, SocketError::kForbidden},
      {WSAEMFILE, SocketError::kNoResources},
      {WSAENOBUFS, SocketError::kNoResources},
      {WSAEMSGSIZE, SocketError::kTooLong},
      {WSAEFAULT, SocketError::kBadBuffer},
  };
  for (const auto& [number, meaning] : kMeanings) {
    if (number == code) return meaning;
  }
  return SocketError::kOther;
}

SocketError last_socket_error() noexcept { return socket_error(WSAGetLastError()); }

SocketError Socket::open(int family, int type, int protocol) noexcept {
  close();
  start_sockets();
  handle_ = WSASocketW(family, type, protocol, nullptr, 0,
                       WSA_FLAG_OVERLAPPED | WSA_FLAG_NO_HANDLE_INHERIT);
  return handle_ == kNoSocket ? last_socket_error() : stop_blocking(handle_);
}

// On Windows closed connections do not hold a port, and SO_REUSEADDR would steal a live one.
void TcpSocket::allow_prompt_rebinding() noexcept {}

// Windows lets the wildcard and a single address share a port, unless the wildcard is exclusive.
SocketError TcpSocket::open_listener_at(const SocketAddress& local) noexcept {
  if (!local.is_wildcard()) return open_at(local);
  if (const SocketError error = open(local.family(), SOCK_STREAM); error != SocketError::kNone) {
    return error;
  }
  set_option(SOL_SOCKET, SO_EXCLUSIVEADDRUSE, 1);
  const SocketError bind_error = bind(local);
  // Connections left by a closed listener block only an exclusive bind. They must not keep a server
  // from starting again, so fall back to an ordinary bind.
  const bool only_connections = bind_error == SocketError::kAddressInUse &&
                                !may_have_tcp_listener(local.family(), local.port());
  return only_connections ? open_at(local) : bind_error;
}

// SOMAXCONN would give a backlog of only some hundreds on Windows.
SocketError TcpSocket::listen() noexcept {
  return ::listen(handle(), backlog_hint(4096)) == 0 ? SocketError::kNone : last_socket_error();
}

// After a reset, Windows retransmits its SYN for 2 s. Inside one machine no SYN is lost, so there
// the first answer is taken as final.
void TcpSocket::prepare_to_connect(const SocketAddress& peer) noexcept {
  if (!peer.is_loopback() && !peer.same_host(local_address())) return;
  // Before version 1709 kNoRetransmissions is taken as a count, and the minimum is one.
  constexpr DWORD kFirstBuildWithNone = 16299;
  const UCHAR repeats = windows_build() >= kFirstBuildWithNone ? InitialRto::kNoRetransmissions : 1;
  InitialRto once{InitialRto::kSystemRoundTrip, repeats};
  DWORD returned = 0;
  WSAIoctl(handle(), SIO_TCP_INITIAL_RTO, &once, sizeof once, nullptr, 0, &returned, nullptr,
           nullptr);
}

SocketError TcpSocket::accept(TcpSocket& connection, SocketAddress& peer) noexcept {
  sockaddr_in6 address{};
  int size = sizeof address;
  const SOCKET accepted = ::accept(handle(), reinterpret_cast<sockaddr*>(&address), &size);
  if (accepted == INVALID_SOCKET) return last_socket_error();
  connection = TcpSocket(accepted);
  peer = SocketAddress::from(&address, size).value_or(SocketAddress());
  SetHandleInformation(reinterpret_cast<HANDLE>(accepted), HANDLE_FLAG_INHERIT, 0);
  return stop_blocking(accepted);
}

void TcpSocket::tune(std::chrono::milliseconds timeout) noexcept {
  // Wine lacks the last two options. Windows before version 1703 lacks TCP_KEEPCNT, and uses 10.
  constexpr int kProbes = 5;
  const auto half = static_cast<ULONG>(timeout.count() / 2);
  set_option(IPPROTO_TCP, TCP_NODELAY, 1);
  tcp_keepalive keepalive{1, half, std::max<ULONG>(half / kProbes, 1000)};
  DWORD returned = 0;
  WSAIoctl(handle(), SIO_KEEPALIVE_VALS, &keepalive, sizeof keepalive, nullptr, 0, &returned,
           nullptr, nullptr);
  set_option(IPPROTO_TCP, kTcpKeepCount, kProbes);
  set_option(IPPROTO_TCP, kTcpMaxRetransmitTime,
             static_cast<int>(std::chrono::ceil<std::chrono::seconds>(timeout).count()));
}

// Windows counts only the bytes in flight. Unsent bytes wait either behind those or for the peer's
// window, so a closed window counts as one byte.
std::optional<std::size_t> TcpSocket::unacknowledged_bytes() const noexcept {
  DWORD version = 0;
  TcpInfo info{};
  DWORD returned = 0;
  if (WSAIoctl(handle(), kGetTcpInfo, &version, sizeof version, &info, sizeof info, &returned,
               nullptr, nullptr) != 0) {
    return std::nullopt;
  }
  if (info.state == TcpInfo::kClosed) return 0;
  return info.bytes_in_flight + (info.send_window < info.segment_size ? 1 : 0);
}

// Windows gives up by itself, after the time that tune() has given it.
// NOLINTNEXTLINE(readability-convert-member-functions-to-static): on Linux it needs the socket.
bool TcpSocket::is_ignored(std::chrono::milliseconds /*timeout*/) const noexcept { return false; }

std::uint32_t TcpSocket::segment_size() const noexcept {
  return static_cast<std::uint32_t>(option(IPPROTO_TCP, kTcpMaxSegment));
}

Transfer TcpSocket::send(std::span<const std::span<const std::byte>> slices,
                         bool /*ends_segment*/) noexcept {
  std::array<WSABUF, kMaxSlices> buffers;
  std::ranges::transform(slices, buffers.begin(), buffer_of);
  DWORD sent = 0;
  const int result = WSASend(handle(), buffers.data(), static_cast<DWORD>(slices.size()), &sent, 0,
                             nullptr, nullptr);
  return transfer_of(result, sent);
}

Transfer TcpSocket::receive(std::span<std::byte> first, std::span<std::byte> second) noexcept {
  WSABUF buffers[] = {buffer_of(first), buffer_of(second)};
  const DWORD skipped = first.empty() ? 1 : 0;
  DWORD received = 0;
  DWORD flags = 0;
  const int result =
      WSARecv(handle(), buffers + skipped, 2 - skipped, &received, &flags, nullptr, nullptr);
  return transfer_of(result, received);
}

void TcpSocket::finish_sending() noexcept { shutdown(handle(), SD_SEND); }

}  // namespace ndverbs::os
