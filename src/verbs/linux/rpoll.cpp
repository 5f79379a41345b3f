// Debian's rping and ucmatose import this one call of rsockets. No descriptor here is an rsocket,
// so rpoll is plain poll.
#include <poll.h>

extern "C" int rpoll(pollfd* descriptors, nfds_t count, int timeout_ms) {
  return poll(descriptors, count, timeout_ms);
}
