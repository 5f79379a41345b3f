/* Checked Sends, Writes and Reads with verbs and rdma_cm. The same source runs on Windows and on
 * Linux, in either role, and waits for completions by polling or by channel events:
 *
 *   transfers server 192.0.2.2 7471 events
 *   transfers client 192.0.2.2 7471 poll
 */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "link.h"

enum { kLargest = 4 * 1024 * 1024 };
static const uint32_t kLengths[] = {1, 100, 4097, 65536, kLargest};
enum { kRounds = sizeof kLengths / sizeof kLengths[0] };

/* What is written into each buffer, so that no stale byte can pass for a fresh one. */
enum content { kSent = 1, kAnswered, kWritten, kReadBack };

static struct {
  uint8_t incoming[kLargest];
  uint8_t outgoing[kLargest];
  uint8_t window[kLargest];
} memory;
static struct ibv_mr* region;

static uint8_t byte_at(uint32_t position, uint32_t length, enum content content) {
  return (uint8_t)((position % 251) + (position / 251) + length + (content * 64));
}

static void paint(uint8_t* bytes, uint32_t length, enum content content) {
  for (uint32_t i = 0; i < length; ++i) {
    bytes[i] = byte_at(i, length, content);
  }
}

static void inspect(const uint8_t* bytes, uint32_t length, enum content content) {
  for (uint32_t i = 0; i < length; ++i) {
    if (bytes[i] != byte_at(i, length, content)) {
      die("wrong data");
    }
  }
}

static void expect_message(const struct link* link) {
  struct ibv_sge room = {(uintptr_t)memory.incoming, kLargest, region->lkey};
  struct ibv_recv_wr request = {.sg_list = &room, .num_sge = 1};
  struct ibv_recv_wr* refused = NULL;
  REQUIRE((errno = ibv_post_recv(link->id->qp, &request, &refused)) == 0);
}

static void await_message(const struct link* link, uint32_t length, enum content content) {
  if (await_completion(link->receives).byte_len != length) {
    die("wrong length");
  }
  inspect(memory.incoming, length, content);
}

static void transfer(const struct link* link, enum ibv_wr_opcode opcode, uint32_t length,
                     struct window remote) {
  uint8_t* bytes = opcode == IBV_WR_RDMA_READ ? memory.incoming : memory.outgoing;
  struct ibv_sge piece = {(uintptr_t)bytes, length, region->lkey};
  struct ibv_send_wr request = {
      .sg_list = &piece,
      .num_sge = length > 0,
      .opcode = opcode,
      .send_flags = IBV_SEND_SIGNALED,
      .wr.rdma = {.remote_addr = remote.address, .rkey = (uint32_t)remote.key},
  };
  struct ibv_send_wr* refused = NULL;
  REQUIRE((errno = ibv_post_send(link->id->qp, &request, &refused)) == 0);
  await_completion(link->sends);
}

/* Makes room for the answer first, since iWARP ends a connection whose message finds none. */
static void say(const struct link* link, uint32_t length, enum content content) {
  expect_message(link);
  paint(memory.outgoing, length, content);
  transfer(link, IBV_WR_SEND, length, (struct window){0});
}

static void be_client(const struct link* link) {
  const struct window remote = connect_to_server(link);
  for (int round = 0; round < kRounds; ++round) {
    const uint32_t length = kLengths[round];
    say(link, length, kSent);
    await_message(link, length, kAnswered);

    paint(memory.outgoing, length, kWritten);
    transfer(link, IBV_WR_RDMA_WRITE, length, remote);
    say(link, 0, kSent); /* It cannot overtake the write. */
    await_message(link, 0, kAnswered);

    transfer(link, IBV_WR_RDMA_READ, length, remote);
    inspect(memory.incoming, length, kReadBack);
    printf("sent, wrote and read %7u bytes\n", length);
  }
  REQUIRE(rdma_disconnect(link->id) == 0);
  rdma_ack_cm_event(await_event(link, RDMA_CM_EVENT_DISCONNECTED));
}

static void be_server(const struct link* link) {
  expect_message(link);
  accept_client(link, (struct window){(uintptr_t)memory.window, region->rkey});
  for (int round = 0; round < kRounds; ++round) {
    const uint32_t length = kLengths[round];
    await_message(link, length, kSent);
    say(link, length, kAnswered);

    await_message(link, 0, kSent);
    inspect(memory.window, length, kWritten);
    paint(memory.window, length, kReadBack);
    say(link, 0, kAnswered);
    printf("served %7u bytes\n", length);
  }
  rdma_ack_cm_event(await_event(link, RDMA_CM_EVENT_DISCONNECTED));
  rdma_disconnect(link->id); /* RoCE wants this answer; on iWARP there is nothing left to end. */
}

static bool is_either(const char* word, const char* one, const char* other) {
  return strcmp(word, one) == 0 || strcmp(word, other) == 0;
}

int main(int argc, char** argv) {
  if (argc != 5 || !is_either(argv[1], "server", "client") ||
      !is_either(argv[4], "poll", "events")) {
    die("usage: transfers server|client SERVER-ADDRESS PORT poll|events");
  }
  const bool server = strcmp(argv[1], "server") == 0;
  struct link link = open_link(argv[2], argv[3], server, strcmp(argv[4], "events") == 0);
  region = ibv_reg_mr(link.domain, &memory, sizeof memory,
                      IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE);
  REQUIRE(region != NULL);

  if (server) {
    be_server(&link);
  } else {
    be_client(&link);
  }

  REQUIRE((errno = ibv_dereg_mr(region)) == 0);
  close_link(&link);
  printf("done: %d rounds\n", kRounds);
  return EXIT_SUCCESS;
}
