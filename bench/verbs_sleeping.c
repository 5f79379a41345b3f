/* A ping-pong in which both ends sleep in ibv_get_cq_event for each message. The client pauses
 * before each of its own. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "link.h"
#include "stopwatch.h"

enum { kMessageSize = 64, kWarmUps = 100 };

static void post_receive(const struct link* link, struct ibv_sge* buffer) {
  struct ibv_recv_wr request = {.sg_list = buffer, .num_sge = 1};
  struct ibv_recv_wr* bad = NULL;
  REQUIRE((errno = ibv_post_recv(link->id->qp, &request, &bad)) == 0);
}

static void ping_pong(const struct link* link, struct ibv_sge* buffer, size_t count) {
  struct ibv_send_wr request = {
      .sg_list = buffer, .num_sge = 1, .opcode = IBV_WR_SEND, .send_flags = IBV_SEND_SIGNALED};
  struct ibv_send_wr* bad = NULL;
  for (size_t turn = 0; turn < 2 * count; ++turn) {
    if (turn % 2 == (link->listener != NULL)) {
      if (link->listener == NULL) {
        let_peer_sleep();
      }
      REQUIRE((errno = ibv_post_send(link->id->qp, &request, &bad)) == 0);
      await_completion(link->sends);
    } else {
      await_completion(link->receives);
      post_receive(link, buffer);
    }
  }
}

int main(int argc, char** argv) {
  if (argc != 5) {
    die("usage: bench_verbs_sleeping server|client ADDRESS PORT COUNT");
  }
  const bool server = strcmp(argv[1], "server") == 0;
  struct link link = open_link(argv[2], argv[3], server, true);
  static char bytes[kMessageSize];
  struct ibv_mr* region = ibv_reg_mr(link.domain, bytes, sizeof bytes, IBV_ACCESS_LOCAL_WRITE);
  REQUIRE(region != NULL);
  struct ibv_sge buffer = {(uintptr_t)bytes, sizeof bytes, region->lkey};
  post_receive(&link, &buffer);
  if (server) {
    accept_client(&link, (struct window){0});
  } else {
    connect_to_server(&link);
  }
  ping_pong(&link, &buffer, kWarmUps);
  mark("counting");
  ping_pong(&link, &buffer, strtoul(argv[4], NULL, 10));
  mark("counted");
  return EXIT_SUCCESS;
}
