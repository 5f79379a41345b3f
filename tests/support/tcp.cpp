#include "support/tcp.hpp"

#include <stdexcept>

namespace ndverbs::test {
namespace {

void require(bool succeeded, const char* call) {
  if (!succeeded) throw std::runtime_error(std::string(call) + " failed on a test's own socket");
}

sockaddr_in loopback_address(int port) {
  sockaddr_in address{};
  address.sin_family = AF_INET;
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  address.sin_port = htons(static_cast<std::uint16_t>(port));
  return address;
}

}  // namespace

TcpSocket TcpSocket::bound() {
  os::start_sockets();
  TcpSocket result(socket(AF_INET, SOCK_STREAM, 0));
  const sockaddr_in address = loopback_address(0);
  require(bind(result.socket_, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0,
          "bind");
  return result;
}

TcpSocket TcpSocket::listening() {
  TcpSocket result = bound();
  require(listen(result.socket_, SOMAXCONN) == 0, "listen");
  return result;
}

TcpSocket TcpSocket::connected_to(const std::string& port) {
  TcpSocket result = bound();
  const sockaddr_in address = loopback_address(std::stoi(port));
  require(connect(result.socket_, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0,
          "connect");
  return result;
}

std::string TcpSocket::port() const {
  sockaddr_in address{};
  socklen_t length = sizeof address;
  require(getsockname(socket_, reinterpret_cast<sockaddr*>(&address), &length) == 0, "getsockname");
  return std::to_string(ntohs(address.sin_port));
}

TcpSocket TcpSocket::accept() const {
  TcpSocket result(::accept(socket_, nullptr, nullptr));
  require(result.socket_ != os::kNoSocket, "accept");
  return result;
}

void TcpSocket::write(std::string_view bytes) const {
  const int size = static_cast<int>(bytes.size());
  require(send(socket_, bytes.data(), size, 0) == size, "send");
}

std::string TcpSocket::read(std::size_t size) const {
  std::string bytes(size, '\0');
  std::size_t filled = 0;
  while (filled < size) {
    const auto count = recv(socket_, &bytes[filled], static_cast<int>(size - filled), 0);
    if (count <= 0) break;
    filled += count;
  }
  bytes.resize(filled);
  return bytes;
}

void TcpSocket::close() {
  if (socket_ != os::kNoSocket) os::close_socket(std::exchange(socket_, os::kNoSocket));
}

}  // namespace ndverbs::test
