/* A queue pair with its memory, used through either the plain calls or the extended ones. */
#pragma once

#include "hand.h"

enum { kBytes = 100000 };

struct memory {
  uint64_t counter; /* for the peer's atomics */
  uint64_t old_values[8];
  uint8_t source[kBytes];
  uint8_t written[kBytes];
  uint8_t read[kBytes];
  uint8_t received[kBytes];
};

struct end {
  const struct link* link;
  bool extended; /* ibv_wr_* and ibv_cq_ex */
  struct ibv_cq* sends;
  struct ibv_cq* receives;
  struct ibv_qp* pair;
  struct memory* memory;
  struct ibv_mr* region;
  struct window peer; /* its struct memory */
};

/* The queue pair is left in RESET. With an `id`, rdma_cm makes it and sets its state. */
struct end open_end(const struct link* link, enum ibv_qp_type type, bool extended,
                    struct rdma_cm_id* id);
void close_end(const struct end* end, struct rdma_cm_id* id);
void exchange_windows(struct end* end);

void post_receive(const struct end* end, void* bytes, uint32_t size);
/* Completes `request` with its one buffer, and posts it. Its opcode is also its wr_id. */
void post(const struct end* end, struct ibv_send_wr request, void* bytes, uint32_t size);

/* Waits for the next completion, of any status. */
struct ibv_wc take(const struct end* end, struct ibv_cq* queue);
