#include <string.h>

#include "parts.h"

static uint8_t local[kWindowSize];

static void verify_window(const struct end* end, size_t offset, size_t size, size_t number) {
  const struct vector written = pieces_of(end->window + offset, size, 1);
  verify(&written, their_seed(end, number));
}

void read_and_write(struct end* end) {
  static const size_t kSizes[] = {1, 4097, 1000003};
  for (size_t index = 0; index < sizeof kSizes / sizeof kSizes[0]; ++index) {
    const size_t size = kSizes[index];
    const uint64_t address = end->theirs.window_address + index;
    const uint64_t key = end->theirs.window_key;
    struct request request = {0};
    const struct vector from = pieces_of(local, size, index + 1);
    fill(&from, our_seed(end, index));
    POST(end, fi_writev(end->endpoint, from.pieces, NULL, from.count, end->peer, address, key,
                        &request));
    EXPECT(finish(end, &request).flags == (FI_RMA | FI_WRITE));
    meet(end);
    verify_window(end, index, size, index);

    /* iWARP reads into one buffer. */
    memset(local, 0, size);
    POST(end, fi_read(end->endpoint, local, size, NULL, end->peer, address, key, &request));
    EXPECT(finish(end, &request).flags == (FI_RMA | FI_READ));
    const struct vector to = pieces_of(local, size, 1);
    verify(&to, our_seed(end, index));
    meet(end);
  }
}

/* Each Write uses a receive and a credit, so there are more of them than either end has. */
void write_with_data(struct end* end) {
  enum { kWrites = 150, kSize = 1000 };
  const uint64_t first_data = 0xC0DE0000;
  for (size_t index = 0; index < kWrites; ++index) {
    struct request request = {0};
    const struct vector from = pieces_of(local, kSize, 1);
    fill(&from, our_seed(end, index));
    /* The ends take turns, since `written` holds one entry. */
    for (int turn = 0; turn < 2; ++turn) {
      if ((turn == 0) == end->is_server) {
        const struct fi_cq_tagged_entry entry = finish(end, &end->written);
        EXPECT((entry.flags & FI_REMOTE_WRITE) != 0 && (entry.flags & FI_REMOTE_CQ_DATA) != 0);
        EXPECT(entry.data == first_data + their_seed(end, index));
        verify_window(end, index * kSize, kSize, index);
      } else {
        POST(end, fi_writedata(end->endpoint, local, kSize, NULL, first_data + our_seed(end, index),
                               end->peer, end->theirs.window_address + (index * kSize),
                               end->theirs.window_key, &request));
        finish(end, &request);
      }
    }
  }
}

/* Writes as Mercury does, with FI_DELIVERY_COMPLETE, while the peer is sending messages. */
void write_with_delivery(struct end* end) {
  enum { kWrites = 64, kSize = kEagerLimit };
  static uint8_t incoming[kWrites][kSize];
  struct {
    struct request receive, send, write;
  } requests[kWrites] = {0};
  for (size_t index = 0; index < kWrites; ++index) {
    const struct vector from = pieces_of(local + (index * kSize), kSize, 1);
    fill(&from, our_seed(end, index));
    POST(end,
         fi_recv(end->endpoint, incoming[index], kSize, NULL, end->peer, &requests[index].receive));
  }
  meet(end);
  for (size_t index = 0; index < kWrites; ++index) {
    const struct iovec from = {local + (index * kSize), kSize};
    const struct fi_rma_iov to = {end->theirs.window_address + (index * kSize), kSize,
                                  end->theirs.window_key};
    const struct fi_msg_rma message = {.msg_iov = &from,
                                       .iov_count = 1,
                                       .addr = end->peer,
                                       .rma_iov = &to,
                                       .rma_iov_count = 1,
                                       .context = &requests[index].write};
    POST(end, fi_writemsg(end->endpoint, &message, FI_COMPLETION | FI_DELIVERY_COMPLETE));
    POST(end, fi_send(end->endpoint, from.iov_base, kSize, NULL, end->peer, &requests[index].send));
  }
  for (size_t index = 0; index < kWrites; ++index) {
    finish(end, &requests[index].write);
    finish(end, &requests[index].send);
    finish(end, &requests[index].receive);
    const struct vector message = pieces_of(incoming[index], kSize, 1);
    verify(&message, their_seed(end, index));
  }
  meet(end);
  for (size_t index = 0; index < kWrites; ++index) {
    verify_window(end, index * kSize, kSize, index);
  }
}

enum { kAddends = 2000 };

/* What the peer's atomics work on, at the start of the window. */
struct targets {
  int64_t sums[kAddends];
  double product;
  uint32_t lock;
  int8_t minimum;
};

#define TARGET(end, field) ((end)->theirs.window_address + offsetof(struct targets, field))

static void add_and_fetch(struct end* end) {
  static int64_t addends[kAddends];
  static int64_t old[kAddends];
  const uint64_t key = end->theirs.window_key;
  struct request request = {0};
  for (int64_t index = 0; index < kAddends; ++index) {
    addends[index] = -index * INT32_MAX;
  }
  POST(end, fi_atomic(end->endpoint, addends, kAddends, NULL, end->peer, TARGET(end, sums), key,
                      FI_INT64, FI_SUM, &request));
  finish(end, &request);
  POST(end, fi_fetch_atomic(end->endpoint, addends, kAddends, NULL, old, NULL, end->peer,
                            TARGET(end, sums), key, FI_INT64, FI_SUM, &request));
  finish(end, &request);
  EXPECT(memcmp(old, addends, sizeof old) == 0);

  const double factor = -2.5;
  double product = 0;
  POST(end, fi_atomic(end->endpoint, &factor, 1, NULL, end->peer, TARGET(end, product), key,
                      FI_DOUBLE, FI_PROD, &request));
  finish(end, &request);
  POST(end, fi_fetch_atomic(end->endpoint, NULL, 1, NULL, &product, NULL, end->peer,
                            TARGET(end, product), key, FI_DOUBLE, FI_ATOMIC_READ, &request));
  finish(end, &request);
  EXPECT(product == -10);
}

static uint32_t compare_and_swap(struct end* end, uint32_t expected, uint32_t wanted) {
  uint32_t old = 0;
  struct request request = {0};
  POST(end,
       fi_compare_atomic(end->endpoint, &wanted, 1, NULL, &expected, NULL, &old, NULL, end->peer,
                         TARGET(end, lock), end->theirs.window_key, FI_UINT32, FI_CSWAP, &request));
  finish(end, &request);
  return old;
}

static void initiate_atomics(struct end* end) {
  const uint64_t key = end->theirs.window_key;
  add_and_fetch(end);
  const int8_t lower = -3;
  POST(end, fi_inject_atomic(end->endpoint, &lower, 1, end->peer, TARGET(end, minimum), key,
                             FI_INT8, FI_MIN));

  /* The target refuses an address beyond its region, and the connection goes on. */
  struct request request = {0};
  POST(end, fi_atomic(end->endpoint, &lower, 1, NULL, end->peer,
                      end->theirs.window_address + kWindowSize, key, FI_INT8, FI_MIN, &request));
  EXPECT(finish_with_error(end, &request) == FI_EACCES);

  EXPECT(compare_and_swap(end, 6, 8) == 7);
  EXPECT(compare_and_swap(end, 7, 9) == 7);
  POST(end, fi_recv(end->endpoint, NULL, 0, NULL, end->peer, &request));
  finish(end, &request);
}

static void serve_atomics(struct end* end) {
  const struct targets* targets = (const void*)end->window;
  while (targets->lock != 9) {
    make_progress(end);
  }
  for (int64_t index = 0; index < kAddends; ++index) {
    EXPECT(targets->sums[index] == -2 * index * INT32_MAX);
  }
  EXPECT(targets->product == -10 && targets->minimum == -3);

  /* siw answers a Read only when it has completed the sends before it. */
  struct request request = {0};
  POST(end, fi_read(end->endpoint, local, 1, NULL, end->peer, end->theirs.window_address,
                    end->theirs.window_key, &request));
  finish(end, &request);
  POST(end, fi_send(end->endpoint, NULL, 0, NULL, end->peer, &request));
  finish(end, &request);
}

/* Stock ofi_rxm frees an atomic's buffer at the reply, which on siw can come before the send's
 * completion. That completion then frees whatever reused the buffer, even between two stock ends.
 * So the ends take turns, and an initiator sends nothing else until the target has spoken. */
void apply_atomics(struct end* end) {
  static const struct targets kAtFirst = {.product = 4, .lock = 7, .minimum = 5};
  memcpy(end->window, &kAtFirst, sizeof kAtFirst);
  for (int turn = 0; turn < 2; ++turn) {
    meet(end);
    if ((turn == 0) == end->is_server) {
      serve_atomics(end);
    } else {
      initiate_atomics(end);
    }
  }
}
