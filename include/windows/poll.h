/* <poll.h> for Windows. It waits on sockets only, which is what FI_GETWAIT gives. */
#ifndef NDVERBS_POLL_H
#define NDVERBS_POLL_H

#include <ndverbs/sockets.h>

typedef unsigned long nfds_t;

static inline int poll(struct pollfd* fds, nfds_t count, int timeout_ms) {
  return WSAPoll(fds, count, timeout_ms);
}

#endif
