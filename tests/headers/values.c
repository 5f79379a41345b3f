/* Sizes, values and behaviour that a program from Linux takes for granted. */
#include <endian.h>
#include <linux/types.h>
#include <netinet/in.h>
#include <poll.h>
#include <rdma/fabric.h>
#include <stddef.h>
#include <sys/socket.h>
#include <sys/uio.h>

#include "../interop/verbs_library/expect.h"

_Static_assert(sizeof(sa_family_t) == 2 && sizeof(in_port_t) == 2 && sizeof(in_addr_t) == 4, "");
_Static_assert(sizeof(socklen_t) == 4 && sizeof(ssize_t) == sizeof(size_t), "");
_Static_assert(sizeof(__be16) == 2 && sizeof(__be32) == 4 && sizeof(__be64) == 8, "");
_Static_assert(sizeof(htobe16(1)) == 2 && sizeof(htobe32(1)) == 4 && sizeof(htobe64(1)) == 8, "");
_Static_assert(offsetof(struct iovec, iov_len) == sizeof(void*), "");
_Static_assert(SHUT_RD == 0 && SHUT_WR == 1 && SHUT_RDWR == 2, "");

static void check_poll(void) {
  struct sockaddr_in address = {.sin_family = AF_INET};
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  socklen_t size = sizeof address;
  // NOLINTNEXTLINE(*-cast,*-casting): on Windows a socket is wider than an int.
  const int own = (int)socket(AF_INET, SOCK_DGRAM, 0);
  EXPECT(own >= 0 && bind(own, (struct sockaddr*)&address, size) == 0);
  EXPECT(getsockname(own, (struct sockaddr*)&address, &size) == 0);

  const short all = POLLIN | POLLPRI | POLLERR | POLLHUP;
  struct pollfd waits[] = {{.fd = -1, .events = POLLIN, .revents = 1}, {.fd = own, .events = all}};
  EXPECT(poll(NULL, 0, 1) == 0);
  EXPECT(poll(waits, 1, 1) == 0 && waits[0].revents == 0);
  EXPECT(poll(waits, 2, 0) == 0);
  EXPECT(sendto(own, "x", 1, 0, (struct sockaddr*)&address, size) == 1);
  EXPECT(poll(waits, 2, 10000) == 1);
  EXPECT(waits[0].revents == 0 && waits[1].revents == POLLIN && waits[1].events == all);
}

int main(void) {
  /* On Windows this starts Winsock. */
  struct fi_info* info = NULL;
  if (fi_getinfo(FI_VERSION(1, 17), NULL, NULL, 0, NULL, &info) == 0) fi_freeinfo(info);

  EXPECT(htobe16(0x0102) == 0x0201 && be32toh(0x01020384) == 0x84030201U);
  EXPECT(htobe64(0x0102030405060708) == 0x0807060504030201 && htole64(-1) == UINT64_MAX);
  check_poll();
  return EXIT_SUCCESS;
}
