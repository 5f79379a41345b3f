/* Exchanges checked messages of 0 bytes to 4 MiB with fi_sendv and fi_recvv. The same source runs
 * on Windows and on Linux, in either role:
 *
 *   messages server 192.0.2.2 7471
 *   messages client 192.0.2.2 7471
 *
 * Three habits make a program work on iWARP, RoCE and InfiniBand alike. Each receive is posted
 * before the peer can send its message. The side that connected sends first. The side that sends
 * last hangs up, since the other could do so before its adapter has acknowledged that message.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "buffer.h"
#include "connection.h"

enum { kLargest = 4 * 1024 * 1024 };
static const size_t kSizes[] = {0, 1, 3, 64, 257, 1025, 4096, 65537, 1000003, kLargest};
static const size_t kRounds = sizeof kSizes / sizeof kSizes[0];

struct side {
  struct connection connection;
  struct buffer incoming;
  struct buffer outgoing;
  size_t pieces; /* The two ends need not cut a message alike, and here they do not. */
};

static void post_receive(const struct side* side, size_t size) {
  struct vector message = cut(&side->incoming, size, side->pieces);
  CHECK(fi_recvv(side->connection.endpoint, message.pieces, message.descriptors, message.count, 0,
                 NULL));
}

static void finish_receive(const struct side* side, size_t size, size_t seed) {
  if (wait_for_completion(side->connection.receives).len != size) {
    fail("wrong length");
  }
  const struct vector message = cut(&side->incoming, size, side->pieces);
  verify(&message, seed);
  printf("received and checked %7zu bytes\n", size);
}

static void send_message(const struct side* side, size_t size, size_t seed) {
  struct vector message = cut(&side->outgoing, size, side->pieces);
  fill(&message, seed);
  CHECK(fi_sendv(side->connection.endpoint, message.pieces, message.descriptors, message.count, 0,
                 NULL));
  wait_for_completion(side->connection.sends);
}

static void run_client(const struct node* node, struct side* side) {
  side->connection = open_connection(node, node->info);
  CHECK(fi_connect(side->connection.endpoint, node->info->dest_addr, NULL, 0));
  wait_for_event(side->connection.events, FI_CONNECTED);

  for (size_t round = 0; round < kRounds; ++round) {
    post_receive(side, kSizes[round]);
    send_message(side, kSizes[round], round);
    finish_receive(side, kSizes[round], kRounds + round);
  }
  wait_for_event(side->connection.events, FI_SHUTDOWN);
}

static void run_server(const struct node* node, struct side* side) {
  struct fi_info* request = wait_for_event(node->requests, FI_CONNREQ).request;
  side->connection = open_connection(node, request);
  fi_freeinfo(request);
  post_receive(side, kSizes[0]);
  CHECK(fi_accept(side->connection.endpoint, NULL, 0));
  wait_for_event(side->connection.events, FI_CONNECTED);

  for (size_t round = 0; round < kRounds; ++round) {
    finish_receive(side, kSizes[round], round);
    if (round + 1 < kRounds) {
      post_receive(side, kSizes[round + 1]);
    }
    send_message(side, kSizes[round], kRounds + round);
  }
}

int main(int argc, char** argv) {
  if (argc < 4 || argc > 5 || (strcmp(argv[1], "server") != 0 && strcmp(argv[1], "client") != 0)) {
    fail("usage: messages server|client SERVER-ADDRESS PORT [PROVIDER]");
  }
  const bool server = strcmp(argv[1], "server") == 0;
  struct node node = open_node(argc == 5 ? argv[4] : "verbs", FI_MSG, argv[2], argv[3], server);
  struct side side = {
      .incoming = open_buffer(&node, kLargest, FI_RECV),
      .outgoing = open_buffer(&node, kLargest, FI_SEND),
      .pieces = server ? 4 : 3,
  };

  if (server) {
    run_server(&node, &side);
  } else {
    run_client(&node, &side);
  }

  close_connection(&side.connection); /* which hangs up */
  close_buffer(&side.outgoing);
  close_buffer(&side.incoming);
  close_node(&node);
  printf("done: %zu messages each way\n", kRounds);
  return EXIT_SUCCESS;
}
