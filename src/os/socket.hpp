// Non-blocking sockets.
#pragma once

#include <chrono>
#include <cstddef>
#include <optional>
#include <span>
#include <utility>

#include "os/address.hpp"

namespace ndverbs::os {

enum class SocketError {
  kNone,
  kWouldBlock,
  kRefused,
  kReset,
  kTimedOut,
  kHostUnreachable,
  kNetworkUnreachable,
  kAddressInUse,
  kAddressUnavailable,
  kForbidden,
  kNoResources,
  kTooLong,
  kBadBuffer,  // The buffer's pages are not mapped, or do not allow the access.
  kOther,
};

// Translate one of the system's error numbers, or this thread's latest.
SocketError socket_error(int code) noexcept;
SocketError last_socket_error() noexcept;

// Whether a TCP reset discards data that had arrived before it and was not yet read.
inline constexpr bool kResetDiscardsInput = kWindows;

struct Transfer {
  std::size_t bytes = 0;
  SocketError error = SocketError::kNone;
};

class Socket {
 public:
  Socket() = default;
  explicit Socket(SocketHandle handle) noexcept : handle_(handle) {}
  Socket(Socket&& other) noexcept : handle_(std::exchange(other.handle_, kNoSocket)) {}
  Socket& operator=(Socket&& other) noexcept {
    std::swap(handle_, other.handle_);
    return *this;
  }
  ~Socket() { close(); }

  SocketHandle handle() const noexcept { return handle_; }
  // Child processes do not inherit the socket.
  SocketError open(int family, int type, int protocol = 0) noexcept;
  void close() noexcept;

  // An IPv6 socket is made IPV6_V6ONLY.
  SocketError bind(const SocketAddress& address) noexcept;
  SocketAddress local_address() const noexcept;

  SocketError set_option(int level, int name, int value) noexcept;
  // Zero if the system does not know the option.
  int option(int level, int name) const noexcept;
  SocketError pending_error() const noexcept { return socket_error(option(SOL_SOCKET, SO_ERROR)); }

 private:
  SocketHandle handle_ = kNoSocket;
};

class TcpSocket : public Socket {
 public:
  static constexpr std::size_t kMaxSlices = 1024;

  using Socket::Socket;

  // Opens and binds. The port is free again as soon as this socket is closed.
  SocketError open_at(const SocketAddress& local) noexcept;
  // Opens and binds a listener. The wildcard and a single address cannot then share the port.
  SocketError open_listener_at(const SocketAddress& local) noexcept;
  SocketError listen() noexcept;
  SocketError accept(TcpSocket& connection, SocketAddress& peer) noexcept;

  SocketError start_connect(const SocketAddress& peer) noexcept;
  // Call this once the socket is writable or reports kHungUp.
  SocketError connect_result() const noexcept { return pending_error(); }

  // Sets TCP_NODELAY, and keep-alives that give up on a peer that stays silent for `timeout`.
  void tune(std::chrono::milliseconds timeout) noexcept;
  // The bytes that send() took and the peer has not acknowledged. Empty if the system does not say.
  std::optional<std::size_t> unacknowledged_bytes() const noexcept;
  // Whether the peer has ignored retransmissions for `timeout`. Linux would go on for 15 minutes.
  bool is_ignored(std::chrono::milliseconds timeout) const noexcept;
  // TCP's MSS, or zero if it is unknown.
  std::uint32_t segment_size() const noexcept;

  // With `ends_segment`, Linux adds no later bytes to this write's last segment. Windows may.
  Transfer send(std::span<const std::span<const std::byte>> slices,
                bool ends_segment = false) noexcept;
  Transfer send(std::span<const std::byte> bytes) noexcept { return send({&bytes, 1}); }
  // Fills `first`, which may be empty, and then `second`. No bytes and no error means end of file.
  Transfer receive(std::span<std::byte> first, std::span<std::byte> second) noexcept;
  Transfer receive(std::span<std::byte> bytes) noexcept { return receive({}, bytes); }
  void finish_sending() noexcept;

 private:
  void allow_prompt_rebinding() noexcept;
  void prepare_to_connect(const SocketAddress& peer) noexcept;
};

}  // namespace ndverbs::os
