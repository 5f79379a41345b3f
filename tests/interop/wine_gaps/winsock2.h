#pragma once
#define WSAPoll wine_poll
#include_next <winsock2.h>
#undef WSAPoll

struct pollfd {
  SOCKET fd;
  SHORT events;
  SHORT revents;
};
int WSAPoll(struct pollfd*, ULONG, int);
