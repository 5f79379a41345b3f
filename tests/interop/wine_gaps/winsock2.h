#pragma once
#define WSAPoll wine_poll
#define WSAPOLLFD wine_pollfd
#include_next <winsock2.h>
#undef WSAPoll
#undef WSAPOLLFD

#define PIPE_REJECT_REMOTE_CLIENTS 8
#define SIO_TCP_INITIAL_RTO 0x98000011

typedef struct pollfd {
  SOCKET fd;
  SHORT events;
  SHORT revents;
} WSAPOLLFD;
int WSAPoll(struct pollfd*, ULONG, int);
