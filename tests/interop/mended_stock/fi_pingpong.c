/* For fi_pingpong at one end only, since two of these would wait for each other. */
#include <poll.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <unistd.h>

#include "next.h"

static int control_socket = -1;

/* Only the TCP socket on which the two ends agree what to do is given a receive timeout. */
int setsockopt(int fd, int level, int optname, const void* optval, socklen_t optlen) {
  if (level == SOL_SOCKET && optname == SO_RCVTIMEO) {
    control_socket = fd;
  }
  return NEXT(setsockopt)(fd, level, optname, optval, optlen);
}

/* fi_pingpong hangs up as soon as it has its peer's last message, which rxe and siw may not have
 * acknowledged yet. Each end closes the control socket when it has its last completion, so this end
 * waits there for the other. */
int close(int fd) {
  if (fd >= 0 && fd == control_socket) {
    struct pollfd peer_has_closed = {.fd = fd, .events = POLLIN};
    poll(&peer_has_closed, 1, -1);
    control_socket = -1;
  }
  return NEXT(close)(fd);
}

/* While ofi_rxm connects, fi_pingpong fails if one call of fi_cq_read takes a second, as it may in
 * an emulated guest. While the control socket is open, this clock counts its readings. */
int gettimeofday(struct timeval* restrict tv, void* restrict tz) {
  enum { kMicrosecondsPerSecond = 1000000 };
  static long readings;
  if (control_socket < 0) {
    return NEXT(gettimeofday)(tv, tz);
  }
  ++readings;
  *tv = (struct timeval){readings / kMicrosecondsPerSecond, readings % kMicrosecondsPerSecond};
  return 0;
}
