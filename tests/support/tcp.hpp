#pragma once

#include <string>
#include <string_view>
#include <utility>

#include "os/platform.hpp"

namespace ndverbs::test {

// A blocking socket on 127.0.0.1, for playing a peer byte by byte. Failures throw.
class TcpSocket {
 public:
  // Holds a free port, and refuses connections to it.
  static TcpSocket bound();
  static TcpSocket listening();
  static TcpSocket connected_to(const std::string& port);

  TcpSocket(TcpSocket&& other) noexcept : socket_(std::exchange(other.socket_, os::kNoSocket)) {}
  TcpSocket& operator=(TcpSocket&&) = delete;
  ~TcpSocket() { close(); }

  std::string port() const;
  TcpSocket accept() const;
  void write(std::string_view bytes) const;
  // Shorter than `size` only if the peer has closed.
  std::string read(std::size_t size) const;
  void close();

  os::SocketHandle handle() const { return socket_; }

 private:
  explicit TcpSocket(os::SocketHandle socket) : socket_(socket) {}

  os::SocketHandle socket_;
};

// Whether a socket, or on Linux any descriptor, is readable within the time.
bool becomes_readable(os::SocketHandle socket, int milliseconds);
void make_non_blocking(os::SocketHandle socket);

}  // namespace ndverbs::test
