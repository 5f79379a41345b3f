/* Programs that do not poll all the time.
 *   pingpong: both ends sleep in fi_cq_sread for each message.
 *   paced:    the same, but the client pauses before each of its messages.
 *   read:     the server polls, answers, and stops calling us. The client then times a Read. */
#include <rdma/fi_rma.h>
#include <stdlib.h>
#include <string.h>

#include "buffer.h"
#include "connection.h"
#include "polling.h"
#include "stopwatch.h"

enum { kMessageSize = 64, kWarmUps = 100, kPollingMs = 5, kAwayMs = 50 };

struct end {
  bool server;
  bool pauses;
  struct connection connection;
  struct buffer buffer;
  struct fi_rma_iov remote;
};

static void post_receive(const struct end* end) {
  CHECK(fi_recv(end->connection.endpoint, end->buffer.bytes, kMessageSize, end->buffer.descriptor,
                0, NULL));
}

static void send_message(const struct end* end) {
  if (end->pauses) {
    let_peer_sleep();
  }
  CHECK(fi_send(end->connection.endpoint, end->buffer.bytes, kMessageSize, end->buffer.descriptor,
                0, NULL));
  wait_for_completion(end->connection.sends);
}

static void receive_message(const struct end* end) {
  wait_for_completion(end->connection.receives);
  post_receive(end);
}

static void ping_pong(const struct end* end, size_t count) {
  for (size_t turn = 0; turn < 2 * count; ++turn) {
    (turn % 2 == end->server ? send_message : receive_message)(end);
  }
}

static void poll_then_leave(const struct end* end) {
  receive_message(end);
  for (const double start = seconds(); seconds() - start < kPollingMs / 1e3;) {
    poll_completions(end->connection.receives, 1);
  }
  send_message(end);
  nanosleep(&(struct timespec){.tv_nsec = kAwayMs * 1000000L}, NULL);
}

static double time_read(const struct end* end) {
  send_message(end);
  receive_message(end);
  const double start = seconds();
  CHECK(fi_read(end->connection.endpoint, end->buffer.bytes, kMessageSize, end->buffer.descriptor,
                0, end->remote.addr, end->remote.key, NULL));
  wait_for_completion(end->connection.sends);
  return seconds() - start;
}

static void connect_ends(const struct node* node, struct end* end) {
  struct fi_info* info =
      end->server ? wait_for_event(node->requests, FI_CONNREQ).request : node->info;
  end->connection = open_connection(node, info);
  post_receive(end);
  const struct fi_rma_iov offer = {.addr = (uintptr_t)end->buffer.bytes,
                                   .key = fi_mr_key(end->buffer.region)};
  CHECK(end->server ? fi_accept(end->connection.endpoint, &offer, sizeof offer)
                    : fi_connect(end->connection.endpoint, info->dest_addr, NULL, 0));
  memcpy(&end->remote, wait_for_event(end->connection.events, FI_CONNECTED).data,
         sizeof end->remote);
}

/* Makes Wine round our waits up to Windows' clock tick, as tests/windows_rules does. */
static void imitate_windows(void) {
#ifdef _WIN32
  const FARPROC apply = GetProcAddress(LoadLibraryA("windows_rules.dll"), "apply_windows_rules");
  if (apply == NULL || !((bool (*)(void))(void (*)(void))apply)()) {
    fail("cannot apply windows_rules.dll");
  }
#endif
}

int main(int argc, char** argv) {
  if (argc != 7) {
    fail("usage: bench_sleeping server|client ADDRESS PORT PROVIDER pingpong|paced|read COUNT");
  }
  const bool reads = strcmp(argv[5], "read") == 0;
  const size_t count = strtoul(argv[6], NULL, 10);
  if (reads) {
    imitate_windows();
  }
  struct end end = {.server = strcmp(argv[1], "server") == 0};
  end.pauses = !end.server && strcmp(argv[5], "paced") == 0;
  const struct node node = open_node(argv[4], FI_MSG | FI_RMA, argv[2], argv[3], end.server);
  end.buffer = open_buffer(&node, kMessageSize, FI_SEND | FI_RECV | FI_READ | FI_REMOTE_READ);
  connect_ends(&node, &end);
  ping_pong(&end, kWarmUps);

  if (reads) {
    double total = 0;
    for (size_t i = 0; i < count; ++i) {
      if (end.server) {
        poll_then_leave(&end);
      } else {
        total += time_read(&end);
      }
    }
    report("seconds", total / (double)count);
  } else {
    mark("counting");
    const double start = seconds();
    ping_pong(&end, count);
    mark("counted");
    print_rate(2 * count, start);
  }
  ping_pong(&end, 1);
  close_connection(&end.connection);
  return EXIT_SUCCESS;
}
