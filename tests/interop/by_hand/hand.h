/* Connects queue pairs by hand. The two ends tell each other what they must know over a link, which
 * stands where other programs have a socket of their own. Any failure ends the program. */
#pragma once

#include <stddef.h>

#include "link.h"

enum {
  kQKey = 0x11111111,
  kRemoteAccess = IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC,
};

/* Where a queue pair's peer is. */
struct remote {
  struct ibv_ah_attr vector;
  uint32_t number;
};

static inline bool is_server(const struct link* link) { return link->listener != NULL; }

void establish_link(const struct link* link);
/* The client disconnects once both ends have come here. */
void end_link(struct link* link);

/* Sends `bytes`, and replaces them with the peer's. */
void exchange(const struct link* link, void* bytes, size_t size);
/* Returns when both ends have called it. */
void meet(const struct link* link);

/* Takes a queue pair of any type from RESET to RTS, and returns when the peer's is there too. */
struct remote connect_by_hand(const struct link* link, struct ibv_qp* pair);
