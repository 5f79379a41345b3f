/* <sys/uio.h> for Windows. */
#ifndef NDVERBS_SYS_UIO_H
#define NDVERBS_SYS_UIO_H

/* <rdma/fabric.h> includes this file and then <windows.h>, so Winsock 2 has to get in here. */
#include <ndverbs/sockets.h>
#include <stddef.h>

struct iovec {
  void* iov_base;
  size_t iov_len;
};

#endif
