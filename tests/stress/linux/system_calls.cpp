// Interposes on the C library's calls that can run out of a resource.
#include <dlfcn.h>
#include <ifaddrs.h>
#include <poll.h>
#include <pthread.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>

#include "stress/linux/countdown.hpp"

namespace ndverbs::stress {

Countdown failing_system_call;

namespace {

// Reads that would find nothing do not count: a caller that polls makes any number of them.
bool has_input(int socket) {
  pollfd entry{socket, POLLIN, 0};
  return failing_system_call.is_running() && poll(&entry, 1, 0) == 1;
}

template <auto& Function, int kFailure = -1, class... Arguments>
auto pass_on(const char* name, bool counts, Arguments... arguments) {
  static auto* const real = reinterpret_cast<decltype(&Function)>(dlsym(RTLD_NEXT, name));
  if (!counts || !failing_system_call.is_due()) return real(arguments...);
  errno = ENOMEM;
  return static_cast<decltype(real(arguments...))>(kFailure);
}

}  // namespace
}  // namespace ndverbs::stress

using ndverbs::stress::has_input;
using ndverbs::stress::pass_on;

#pragma GCC visibility push(default)
extern "C" {

int socket(int family, int type, int protocol) noexcept {
  return pass_on<socket>(__func__, true, family, type, protocol);
}
int socketpair(int family, int type, int protocol, int pair[2]) noexcept {
  return pass_on<socketpair>(__func__, true, family, type, protocol, pair);
}
int bind(int fd, const sockaddr* address, socklen_t size) noexcept {
  return pass_on<bind>(__func__, true, fd, address, size);
}
int listen(int fd, int backlog) noexcept { return pass_on<listen>(__func__, true, fd, backlog); }
int connect(int fd, const sockaddr* address, socklen_t size) {
  return pass_on<connect>(__func__, true, fd, address, size);
}
int accept4(int fd, sockaddr* address, socklen_t* size, int flags) {
  return pass_on<accept4>(__func__, true, fd, address, size, flags);
}
int setsockopt(int fd, int level, int name, const void* value, socklen_t size) noexcept {
  return pass_on<setsockopt>(__func__, true, fd, level, name, value, size);
}
int getsockname(int fd, sockaddr* address, socklen_t* size) noexcept {
  return pass_on<getsockname>(__func__, true, fd, address, size);
}
ssize_t send(int fd, const void* bytes, size_t size, int flags) {
  return pass_on<send>(__func__, true, fd, bytes, size, flags);
}
ssize_t sendmsg(int fd, const msghdr* message, int flags) {
  return pass_on<sendmsg>(__func__, true, fd, message, flags);
}
int sendmmsg(int fd, mmsghdr* messages, unsigned count, int flags) {
  return pass_on<sendmmsg>(__func__, true, fd, messages, count, flags);
}
ssize_t recv(int fd, void* bytes, size_t size, int flags) {
  return pass_on<recv>(__func__, has_input(fd), fd, bytes, size, flags);
}
ssize_t recvmsg(int fd, msghdr* message, int flags) {
  return pass_on<recvmsg>(__func__, has_input(fd), fd, message, flags);
}
int recvmmsg(int fd, mmsghdr* messages, unsigned count, int flags, timespec* limit) {
  return pass_on<recvmmsg>(__func__, has_input(fd), fd, messages, count, flags, limit);
}
int epoll_create1(int flags) noexcept { return pass_on<epoll_create1>(__func__, true, flags); }
// Taking a socket out of the set needs no memory.
int epoll_ctl(int set, int change, int fd, epoll_event* event) noexcept {
  return pass_on<epoll_ctl>(__func__, change != EPOLL_CTL_DEL, set, change, fd, event);
}
int eventfd(unsigned count, int flags) noexcept {
  return pass_on<eventfd>(__func__, true, count, flags);
}
int getifaddrs(ifaddrs** list) noexcept { return pass_on<getifaddrs>(__func__, true, list); }
int getentropy(void* bytes, size_t size) {
  return pass_on<getentropy>(__func__, true, bytes, size);
}
int pthread_create(pthread_t* thread, const pthread_attr_t* attributes, void* (*body)(void*),
                   void* argument) noexcept {
  return pass_on<pthread_create, EAGAIN>(__func__, true, thread, attributes, body, argument);
}
}
#pragma GCC visibility pop
