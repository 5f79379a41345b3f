/* Sends checked, tagged messages on FI_EP_RDM, where a program makes no connections and registers
 * no memory. The same source runs on Windows and on Linux, in either role:
 *
 *   tagged server 192.0.2.2 7471
 *   tagged client 192.0.2.2 7471
 *
 * A client tells the server its address, and gets messages in the opposite order to that of its
 * receives. The server answers one client after another until it is stopped.
 */
#include <rdma/fi_tagged.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "buffer.h"
#include "connection.h"

/* A message's tag is its index in kSizes. */
enum {
  kMessages = 4,
  kHelloTag = 100,
  kGoodbyeTag = 101,
  kLargest = 1024 * 1024,
  kLongestName = 64
};
static const size_t kSizes[kMessages] = {1, 4096, 100000, kLargest};
static uint8_t memory[kMessages][kLargest];

struct side {
  struct node node;
  struct fid_av* peers;
  struct fid_cq* completions;
  struct fid_ep* endpoint;
};

/* A post can give -FI_EAGAIN, on Linux also while it connects. Reading the queue makes progress. */
#define POST(side, call)                        \
  do {                                          \
    ssize_t posted = 0;                         \
    while ((posted = (call)) == -FI_EAGAIN) {   \
      fi_cq_read((side)->completions, NULL, 0); \
    }                                           \
    check_result(posted, #call);                \
  } while (0)

static struct side open_side(const char* provider, const char* address, const char* port,
                             bool server) {
  struct fi_info* hints = fi_allocinfo();
  if (hints == NULL) {
    fail("out of memory");
  }
  hints->caps = FI_TAGGED;
  hints->addr_format = strchr(address, ':') != NULL ? FI_SOCKADDR_IN6 : FI_FORMAT_UNSPEC;
  hints->ep_attr->type = FI_EP_RDM;
  hints->domain_attr->mr_mode = FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY;
  hints->fabric_attr->prov_name = strdup(provider); /* fi_freeinfo frees it */

  struct side side = {0};
  struct node* node = &side.node;
  CHECK(fi_getinfo(FI_VERSION(1, 17), address, port, server ? FI_SOURCE : 0, hints, &node->info));
  fi_freeinfo(hints);
  CHECK(fi_fabric(node->info->fabric_attr, &node->fabric, NULL));
  CHECK(fi_domain(node->fabric, node->info, &node->domain, NULL));
  printf("provider %s\n", node->info->fabric_attr->prov_name);

  struct fi_av_attr table = {.type = FI_AV_TABLE};
  CHECK(fi_av_open(node->domain, &table, &side.peers, NULL));
  side.completions = open_completion_queue(node, kMessages + 1);
  CHECK(fi_endpoint(node->domain, node->info, &side.endpoint, NULL));
  CHECK(fi_ep_bind(side.endpoint, &side.peers->fid, 0));
  CHECK(fi_ep_bind(side.endpoint, &side.completions->fid, FI_TRANSMIT | FI_RECV));
  CHECK(fi_enable(side.endpoint));
  return side;
}

static fi_addr_t add_peer(const struct side* side, const void* name) {
  fi_addr_t peer = FI_ADDR_NOTAVAIL;
  if (fi_av_insert(side->peers, name, 1, &peer, 0, NULL) != 1) {
    fail("the peer's address was refused");
  }
  return peer;
}

static struct vector message_of(size_t tag) {
  return (struct vector){.pieces = {{memory[tag], kSizes[tag]}}, .count = 1};
}

static void run_client(const struct side* side) {
  for (size_t tag = 0; tag < kMessages; ++tag) {
    POST(side,
         fi_trecv(side->endpoint, memory[tag], kSizes[tag], NULL, FI_ADDR_UNSPEC, tag, 0, NULL));
  }
  const fi_addr_t server = add_peer(side, side->node.info->dest_addr);
  uint8_t name[kLongestName];
  size_t length = sizeof name;
  CHECK(fi_getname(&side->endpoint->fid, name, &length));
  POST(side, fi_tinject(side->endpoint, name, length, server, kHelloTag));

  for (size_t count = 0; count < kMessages; ++count) {
    printf("received %7zu bytes\n", wait_for_completion(side->completions).len);
  }
  for (size_t tag = 0; tag < kMessages; ++tag) {
    const struct vector message = message_of(tag);
    verify(&message, tag);
  }
  /* The server's sends may need our endpoint until they complete. */
  POST(side, fi_trecv(side->endpoint, NULL, 0, NULL, FI_ADDR_UNSPEC, kGoodbyeTag, 0, NULL));
  wait_for_completion(side->completions);
}

static void serve_a_client(const struct side* side) {
  uint8_t name[kLongestName] = {0};
  POST(side, fi_trecv(side->endpoint, name, sizeof name, NULL, FI_ADDR_UNSPEC, kHelloTag, 0, NULL));
  struct fi_cq_data_entry hello;
  CHECK(fi_cq_sread(side->completions, &hello, 1, NULL, -1));
  const fi_addr_t client = add_peer(side, name);

  for (size_t tag = kMessages; tag-- > 0;) {
    const struct vector message = message_of(tag);
    fill(&message, tag);
    POST(side, fi_tsend(side->endpoint, memory[tag], kSizes[tag], NULL, client, tag, NULL));
    wait_for_completion(side->completions);
  }
  POST(side, fi_tinject(side->endpoint, NULL, 0, client, kGoodbyeTag));
}

int main(int argc, char** argv) {
  if (argc < 4 || argc > 5 || (strcmp(argv[1], "server") != 0 && strcmp(argv[1], "client") != 0)) {
    fail("usage: tagged server|client SERVER-ADDRESS PORT [PROVIDER]");
  }
  const bool server = strcmp(argv[1], "server") == 0;
  struct side side = open_side(argc == 5 ? argv[4] : "verbs;ofi_rxm", argv[2], argv[3], server);
  if (server) {
    printf("listening on %s port %s\n", argv[2], argv[3]);
    fflush(stdout);
    for (;;) {
      serve_a_client(&side);
    }
  }

  run_client(&side);
  CHECK(fi_close(&side.endpoint->fid));
  CHECK(fi_close(&side.completions->fid));
  CHECK(fi_close(&side.peers->fid));
  close_node(&side.node);
  printf("done: %d messages checked\n", kMessages);
  return EXIT_SUCCESS;
}
