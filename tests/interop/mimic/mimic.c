/* Speaks the protocols of rdma-core's example programs, to talk to the stock ones. It keeps to
 * rdma_cm's synchronous calls and the helpers in rdma_verbs.h, which examples/verbs does not use.
 */
#include <rdma/rdma_verbs.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "link.h"

#define EXPECT(condition) ((condition) ? (void)0 : die("expected " #condition))

enum { kQueueDepth = 64, kCount = 10, kTextSize = 64, kRoom = 65536, kUnwritten = 0xFF };

/* rping's one message, in network order. */
struct offer {
  uint32_t address_high;
  uint32_t address_low;
  uint32_t key;
  uint32_t size;
};

static struct {
  struct offer incoming;
  struct offer outgoing;
  char text[kRoom];
  char echo[kRoom];
} memory;

struct end {
  bool server;
  struct rdma_cm_id* listener;
  struct rdma_cm_id* id;
  struct ibv_mr* region;
};

static struct end open_end(bool server, const char* address, const char* port) {
  const struct rdma_addrinfo hints = {.ai_flags = server ? RAI_PASSIVE : 0,
                                      .ai_port_space = RDMA_PS_TCP};
  struct rdma_addrinfo* found = NULL;
  REQUIRE(rdma_getaddrinfo(address, port, &hints, &found) == 0);
  struct ibv_qp_init_attr shape = {.cap = {kQueueDepth, kQueueDepth, 1, 1}};
  struct end end = {.server = server};
  REQUIRE(rdma_create_ep(server ? &end.listener : &end.id, found, NULL, &shape) == 0);
  rdma_freeaddrinfo(found);
  if (server) {
    REQUIRE(rdma_listen(end.listener, 1) == 0);
    puts("listening");
    fflush(stdout);
    REQUIRE(rdma_get_request(end.listener, &end.id) == 0);
  }
  end.region =
      ibv_reg_mr(end.id->pd, &memory, sizeof memory,
                 IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE);
  REQUIRE(end.region != NULL);
  return end;
}

/* Posts all the receives that the connection will need, and makes it. */
static void join(const struct end* end, int receives, void* bytes, size_t size) {
  for (int i = 0; i < receives; ++i) {
    REQUIRE(rdma_post_recv(end->id, NULL, bytes, size, end->region) == 0);
  }
  REQUIRE((end->server ? rdma_accept : rdma_connect)(end->id, NULL) == 0);
}

/* Unsignalled: these programs hang up on their last message, maybe before it is acknowledged. */
static void tell(const struct end* end, void* bytes, size_t size) {
  REQUIRE(rdma_post_send(end->id, NULL, bytes, size, end->region, 0) == 0);
}

static void hear(const struct end* end, size_t size) {
  struct ibv_wc completion;
  REQUIRE(rdma_get_recv_comp(end->id, &completion) == 1);
  EXPECT(completion.status == IBV_WC_SUCCESS && completion.byte_len == size);
}

static void await_hang_up(const struct end* end) {
  const struct link events = {.events = end->id->channel};
  rdma_ack_cm_event(await_event(&events, RDMA_CM_EVENT_DISCONNECTED));
}

/* Each end sends 16 zeros, the client first. */
static void mimic_rdma_server_and_client(const struct end* end) {
  enum { kSize = 16 };
  memset(memory.echo, kUnwritten, kSize);
  join(end, 1, memory.echo, kSize);
  if (!end->server) {
    tell(end, memory.text, kSize);
  }
  hear(end, kSize);
  EXPECT(memcmp(memory.echo, memory.text, kSize) == 0);
  if (end->server) {
    tell(end, memory.text, kSize);
  }
  await_hang_up(end);
}

/* The server sends its messages first, and hangs up when the client has sent as many. */
static void mimic_ucmatose(const struct end* end) {
  enum { kSize = 100 };
  join(end, kCount, memory.echo, kSize);
  for (int turn = 0; turn < 2; ++turn) {
    for (int i = 0; i < kCount; ++i) {
      if (end->server == (turn == 0)) {
        tell(end, memory.text, kSize);
      } else {
        hear(end, kSize);
      }
    }
  }
  if (end->server) {
    REQUIRE(rdma_disconnect(end->id) == 0);
  } else {
    await_hang_up(end);
  }
}

static void offer_buffer(const struct end* end, const char* bytes) {
  const uint64_t address = (uintptr_t)bytes;
  memory.outgoing = (struct offer){htonl((uint32_t)(address >> 32U)), htonl((uint32_t)address),
                                   htonl(end->region->rkey), htonl(kTextSize)};
  tell(end, &memory.outgoing, sizeof memory.outgoing);
  hear(end, sizeof memory.incoming);
}

static void serve_offer(const struct end* end, bool read) {
  hear(end, sizeof memory.incoming);
  const struct offer offer = memory.incoming;
  const uint64_t address = ((uint64_t)ntohl(offer.address_high) << 32U) | ntohl(offer.address_low);
  EXPECT(ntohl(offer.size) <= kRoom);
  REQUIRE((read ? rdma_post_read : rdma_post_write)(end->id, NULL, memory.text, ntohl(offer.size),
                                                    end->region, IBV_SEND_SIGNALED, address,
                                                    ntohl(offer.key)) == 0);
  struct ibv_wc completion;
  REQUIRE(rdma_get_send_comp(end->id, &completion) == 1);
  EXPECT(completion.status == IBV_WC_SUCCESS);
  tell(end, &memory.outgoing, sizeof memory.outgoing);
}

/* The server reads the client's text, and writes it back into a second buffer. */
static void mimic_rping(const struct end* end) {
  join(end, 2 * kCount, &memory.incoming, sizeof memory.incoming);
  for (int round = 0; round < kCount; ++round) {
    if (end->server) {
      serve_offer(end, true);
      serve_offer(end, false);
    } else {
      memset(memory.text, 'a' + round, kTextSize - 1);
      offer_buffer(end, memory.text);
      offer_buffer(end, memory.echo);
      EXPECT(memcmp(memory.text, memory.echo, kTextSize) == 0);
    }
  }
  if (end->server) {
    await_hang_up(end);
  }
}

int main(int argc, char** argv) {
  if (argc != 5) {
    die("usage: mimic server|client SERVER-ADDRESS PORT rping|ucmatose|rdma_server");
  }
  struct end end = open_end(strcmp(argv[1], "server") == 0, argv[2], argv[3]);
  if (strcmp(argv[4], "rping") == 0) {
    mimic_rping(&end);
  } else if (strcmp(argv[4], "ucmatose") == 0) {
    mimic_ucmatose(&end);
  } else {
    EXPECT(strcmp(argv[4], "rdma_server") == 0);
    mimic_rdma_server_and_client(&end);
  }
  REQUIRE(rdma_dereg_mr(end.region) == 0);
  rdma_destroy_ep(end.id);
  if (end.server) {
    rdma_destroy_ep(end.listener);
  }
  printf("done: %s\n", argv[4]);
  return EXIT_SUCCESS;
}
