#include "os/wait_descriptor.hpp"

#include <cerrno>
#include <system_error>

#include "os/windows/error_text.hpp"

namespace ndverbs::os {

// The descriptor is a datagram socket connected to itself, which therefore hears nobody else.
WaitDescriptor::WaitDescriptor() {
  start_sockets();
  handle_ = writer_ = WSASocketW(AF_INET, SOCK_DGRAM, 0, nullptr, 0,
                                 WSA_FLAG_OVERLAPPED | WSA_FLAG_NO_HANDLE_INHERIT);
  sockaddr_in self{};
  self.sin_family = AF_INET;
  self.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  auto* address = reinterpret_cast<sockaddr*>(&self);
  int length = sizeof self;
  if (handle_ == kNoSocket || bind(handle_, address, length) != 0 ||
      getsockname(handle_, address, &length) != 0 || connect(handle_, address, length) != 0) {
    const int error = WSAGetLastError();
    close_socket(handle_);
    throw std::system_error(error, windows_category(), "loopback socket");
  }
}

WaitDescriptor::~WaitDescriptor() { close_socket(handle_); }

// Only the socket knows whether the program has made it non-blocking.
int WaitDescriptor::await() const {
  char token = 0;
  if (recv(handle_, &token, 1, MSG_PEEK) == 1) return 0;
  return WSAGetLastError() == WSAEWOULDBLOCK ? EAGAIN : EBADF;
}

bool WaitDescriptor::put_token() noexcept { return send(writer_, "", 1, 0) == 1; }

bool WaitDescriptor::take_token() noexcept {
  // The token may still be on its way, and the program may have made the socket non-blocking.
  WSAPOLLFD readable{handle_, POLLRDNORM, 0};
  char token = 0;
  WSASetLastError(WSAETIMEDOUT);
  return WSAPoll(&readable, 1, 1000) == 1 && recv(handle_, &token, 1, 0) == 1;
}

}  // namespace ndverbs::os
