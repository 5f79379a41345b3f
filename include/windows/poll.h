/* <poll.h> for Windows. It waits on sockets only, which is what FI_GETWAIT gives. */
#ifndef NDVERBS_POLL_H
#define NDVERBS_POLL_H

#include <errno.h>
#include <ndverbs/sockets.h>
#include <stdlib.h>

typedef unsigned long nfds_t;

/* WSAPoll differs from poll: it refuses POLLPRI, POLLERR and POLLHUP in `events`, counts a negative
 * descriptor as an error, refuses a list with no socket, and reports only a part of POLLIN. */
static inline int poll(struct pollfd* fds, nfds_t count, int timeout_ms) {
  struct pollfd few[16];
  struct pollfd* asked = count <= 16 ? few : (struct pollfd*)malloc(count * sizeof *fds);
  nfds_t sockets = 0;
  nfds_t index;
  int ready = 0;
  if (!asked) {
    errno = ENOMEM;
    return -1;
  }
  for (index = 0; index < count; ++index) {
    fds[index].revents = 0;
    if ((int)fds[index].fd < 0) continue;
    asked[sockets] = fds[index];
    asked[sockets++].events &= POLLIN | POLLOUT;
  }
  if (sockets == 0) {
    Sleep(timeout_ms < 0 ? INFINITE : (DWORD)timeout_ms);
  } else if ((ready = WSAPoll(asked, sockets, timeout_ms)) < 0) {
    errno = GetLastError() == WSAENOBUFS ? ENOMEM : EINVAL;
  }
  for (index = 0, sockets = 0; ready > 0 && index < count; ++index) {
    if ((int)fds[index].fd < 0) continue;
    fds[index].revents = asked[sockets++].revents;
    if (fds[index].revents & POLLRDNORM) fds[index].revents |= fds[index].events & POLLIN;
  }
  if (asked != few) free(asked);
  return ready;
}

#endif
