/* What many connections on one completion queue, and many regions, cost in time and memory. */
#include <stdlib.h>
#include <string.h>

#include "buffer.h"
#include "connection.h"
#include "polling.h"
#include "resources.h"
#include "stopwatch.h"

enum { kMessageSize = 64, kMostConnections = 16384, kRoundTrips = 15000, kSleepMs = 1000 };

/* Our default depth. That of tcp is far larger. */
enum { kMostReceives = 384 };

struct crowd {
  bool server;
  struct node node;
  struct fid_eq* events;
  struct fid_cq* completions;
  struct buffer buffer;
};

static void post_receive(const struct crowd* crowd, struct fid_ep* endpoint) {
  CHECK(fi_recv(endpoint, crowd->buffer.bytes, kMessageSize, crowd->buffer.descriptor, 0, NULL));
}

static void exchange_messages(const struct crowd* crowd, struct fid_ep* endpoint, size_t count) {
  for (size_t turn = 0; turn < 2 * count; ++turn) {
    const bool sending = turn % 2 == crowd->server;
    if (sending) {
      CHECK(
          fi_send(endpoint, crowd->buffer.bytes, kMessageSize, crowd->buffer.descriptor, 0, NULL));
    }
    spin_for_completion(crowd->completions);
    if (!sending) {
      post_receive(crowd, endpoint);
    }
  }
}

/* A connection of the default sizes, with a full receive queue. */
static struct fid_ep* add_connection(const struct crowd* crowd) {
  const struct node* node = &crowd->node;
  struct fi_info* info =
      crowd->server ? wait_for_event(node->requests, FI_CONNREQ).request : fi_dupinfo(node->info);
  struct fid_ep* endpoint = NULL;
  CHECK(fi_endpoint(node->domain, info, &endpoint, NULL));
  CHECK(fi_ep_bind(endpoint, &crowd->events->fid, 0));
  CHECK(fi_ep_bind(endpoint, &crowd->completions->fid, FI_TRANSMIT | FI_RECV));
  CHECK(fi_enable(endpoint));
  for (size_t i = 0; i < info->rx_attr->size && i < kMostReceives; ++i) {
    post_receive(crowd, endpoint);
  }
  CHECK(crowd->server ? fi_accept(endpoint, NULL, 0)
                      : fi_connect(endpoint, info->dest_addr, NULL, 0));
  fi_freeinfo(info);
  wait_for_event(crowd->events, FI_CONNECTED);
  return endpoint;
}

/* Each then carries a message both ways. */
static void add_connections(const struct crowd* crowd, size_t count) {
  static struct fid_ep* endpoints[kMostConnections];
  if (count > kMostConnections) {
    fail("too many connections");
  }
  for (size_t i = 0; i < count; ++i) {
    endpoints[i] = add_connection(crowd);
  }
  for (size_t i = 0; i < count; ++i) {
    exchange_messages(crowd, endpoints[i], 1);
  }
}

static void add_regions(const struct crowd* crowd, size_t count) {
  for (size_t i = 0; i < count; ++i) {
    struct fid_mr* region = NULL;
    CHECK(fi_mr_reg(crowd->node.domain, crowd->buffer.bytes, kMessageSize, FI_REMOTE_WRITE, 0, 0, 0,
                    &region, NULL));
  }
}

static void add(const struct crowd* crowd, bool regions, size_t count) {
  const double memory = memory_in_use().resident;
  const double start = seconds();
  (regions ? add_regions : add_connections)(crowd, count);
  report("seconds", seconds() - start);
  report("bytes", memory_in_use().resident - memory);
}

/* The time to register and deregister `size` bytes, which includes the check of their pages. */
static void time_registration(const struct crowd* crowd, size_t size) {
  enum { kRegistrations = 1000 };
  char* bytes = malloc(size);
  if (bytes == NULL) {
    fail("out of memory");
  }
  double start = 0;
  /* The first may bring the pages in, and is left out. */
  for (int i = 0; i <= kRegistrations; ++i) {
    struct fid_mr* region = NULL;
    CHECK(fi_mr_reg(crowd->node.domain, bytes, size, FI_REMOTE_WRITE, 0, 0, 0, &region, NULL));
    CHECK(fi_close(&region->fid));
    start = i == 0 ? seconds() : start;
  }
  report("seconds", (seconds() - start) / kRegistrations);
  free(bytes);
}

static void sleep_in_sread(const struct crowd* crowd) {
  struct fi_cq_data_entry entry;
  const clock_t before = clock();
  const double start = seconds();
  if (fi_cq_sread(crowd->completions, &entry, 1, NULL, kSleepMs) != -FI_EAGAIN) {
    fail("the wait did not run out");
  }
  report("load", (double)(clock() - before) / CLOCKS_PER_SEC / (seconds() - start));
}

int main(int argc, char** argv) {
  if (argc != 7) {
    fail(
        "usage: bench_crowd server|client ADDRESS PORT connections|regions|register|pingpong|sleep "
        "COUNT PROVIDER");
  }
  allow_every_descriptor();
  const char* job = argv[4];
  struct crowd crowd = {.server = strcmp(argv[1], "server") == 0};
  crowd.node = open_node(argv[6], FI_MSG | FI_RMA, argv[2], argv[3], crowd.server);
  crowd.events = open_event_queue(&crowd.node);
  crowd.completions = open_completion_queue(&crowd.node, 0);
  crowd.buffer = open_buffer(&crowd.node, kMessageSize, FI_SEND | FI_RECV);
  /* The first connection also pays for threads and shared buffers, and is left out. */
  struct fid_ep* first = add_connection(&crowd);

  const size_t count = strtoul(argv[5], NULL, 10);
  if (strcmp(job, "register") == 0) {
    time_registration(&crowd, count);
  } else {
    add(&crowd, strcmp(job, "regions") == 0, count);
  }
  if (strcmp(job, "pingpong") == 0) {
    const double start = seconds();
    exchange_messages(&crowd, first, kRoundTrips);
    print_rate(2 * (size_t)kRoundTrips, start);
  } else if (strcmp(job, "sleep") == 0 && !crowd.server) {
    sleep_in_sread(&crowd);
  }

  /* The client leaves first, once the server has finished too. */
  exchange_messages(&crowd, first, 1);
  if (crowd.server) {
    wait_for_event(crowd.events, FI_SHUTDOWN);
  }
  return EXIT_SUCCESS;
}
