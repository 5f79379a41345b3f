/* What unexpected messages, peers and posted receives cost an FI_EP_RDM endpoint. The client is
 * the one that is measured. The server plays all of its peers, with an endpoint for each. */
#include <rdma/fi_tagged.h>
#include <stdlib.h>
#include <string.h>

#include "polling.h"
#include "resources.h"
#include "stopwatch.h"

enum { kMostPeers = 1024, kRoundTrips = 3000 };
enum { kSignalTag, kNameTag, kFirstUnusedTag };

struct name {
  char bytes[32];
};

struct party {
  bool server;
  struct fi_info* info;
  struct fid_domain* domain;
  struct fid_av* addresses;
  struct fid_cq* completions;
  struct fid_ep* endpoint;
  fi_addr_t other;
  struct name others_name;
};

/* The name must be the whole name, since "ndverbs" also selects "ndverbs;ofi_rxm". */
static struct fi_info* find_info(const char* provider, const char* address, const char* port,
                                 uint64_t flags) {
  struct fi_info* hints = fi_allocinfo();
  if (hints == NULL) {
    fail("out of memory");
  }
  hints->caps = FI_TAGGED;
  hints->ep_attr->type = FI_EP_RDM;
  hints->domain_attr->mr_mode = FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY;
  hints->fabric_attr->prov_name = strdup(provider);
  struct fi_info* info = NULL;
  CHECK(fi_getinfo(FI_VERSION(1, 17), address, port, flags, hints, &info));
  fi_freeinfo(hints);
  for (; info != NULL; info = info->next) {
    if (strcmp(info->fabric_attr->prov_name, provider) == 0) {
      return info;
    }
  }
  fail("no provider has that name");
}

static struct fid_ep* open_endpoint(const struct party* party, struct fi_info* info) {
  struct fid_ep* endpoint = NULL;
  CHECK(fi_endpoint(party->domain, info, &endpoint, NULL));
  CHECK(fi_ep_bind(endpoint, &party->addresses->fid, 0));
  CHECK(fi_ep_bind(endpoint, &party->completions->fid, FI_TRANSMIT | FI_RECV));
  CHECK(fi_enable(endpoint));
  return endpoint;
}

static fi_addr_t insert(const struct party* party, const void* name) {
  fi_addr_t address = FI_ADDR_NOTAVAIL;
  if (fi_av_insert(party->addresses, name, 1, &address, 0, NULL) != 1) {
    fail("cannot insert an address");
  }
  return address;
}

static void inject(const struct party* party, struct fid_ep* from, fi_addr_t to, uint64_t tag,
                   const void* bytes, size_t size) {
  ssize_t result = 0;
  while ((result = fi_tinject(from, bytes, size, to, tag)) == -FI_EAGAIN) {
    poll_completions(party->completions, 0);
  }
  check_result(result, "fi_tinject");
}

static void post(struct fid_ep* endpoint, uint64_t tag, void* bytes, size_t size) {
  CHECK(fi_trecv(endpoint, bytes, size, NULL, FI_ADDR_UNSPEC, tag, 0, NULL));
}

static void wait_for(const struct party* party, size_t count) {
  while (count != 0) {
    count -= poll_completions(party->completions, count < kBatch ? count : kBatch);
  }
}

static void send_name(const struct party* party, struct fid_ep* from) {
  struct name name = {0};
  size_t size = sizeof name;
  CHECK(fi_getname(&from->fid, &name, &size));
  inject(party, from, party->other, kNameTag, &name, sizeof name);
}

/* One empty message, from the server or to it. */
static void signal_from(const struct party* party, bool server) {
  if (party->server == server) {
    inject(party, party->endpoint, party->other, kSignalTag, NULL, 0);
  } else {
    post(party->endpoint, kSignalTag, NULL, 0);
    wait_for(party, 1);
  }
}

/* The first connection also pays for threads and shared buffers, and is left out of each figure. */
static struct party open_party(bool server, const char* provider, const char* address,
                               const char* port) {
  struct party party = {.server = server, .info = find_info(provider, address, "0", FI_SOURCE)};
  struct fi_info* servers = find_info(provider, address, port, FI_SOURCE);
  struct fid_fabric* fabric = NULL;
  struct fi_av_attr table = {.type = FI_AV_TABLE};
  struct fi_cq_attr queue = {.size = 2 * (size_t)kMostPeers, .format = FI_CQ_FORMAT_DATA};
  CHECK(fi_fabric(party.info->fabric_attr, &fabric, NULL));
  CHECK(fi_domain(fabric, party.info, &party.domain, NULL));
  CHECK(fi_av_open(party.domain, &table, &party.addresses, NULL));
  CHECK(fi_cq_open(party.domain, &queue, &party.completions, NULL));
  party.endpoint = open_endpoint(&party, server ? servers : party.info);
  if (server) {
    puts("listening");
    fflush(stdout);
    post(party.endpoint, kNameTag, &party.others_name, sizeof party.others_name);
    wait_for(&party, 1);
    party.other = insert(&party, &party.others_name);
  } else {
    party.other = insert(&party, servers->src_addr);
    send_name(&party, party.endpoint);
  }
  signal_from(&party, true);
  return party;
}

static void report_growth(struct memory before) {
  const struct memory now = memory_in_use();
  report("resident", now.resident - before.resident);
  report("mapped", now.mapped - before.mapped);
}

/* Messages arrive in order, so the last signal shows that all are there. */
static void keep_unexpected(const struct party* party, size_t count) {
  const struct memory before = memory_in_use();
  signal_from(party, false);
  for (size_t i = 0; party->server && i < count; ++i) {
    inject(party, party->endpoint, party->other, kFirstUnusedTag + i, "x", 1);
  }
  signal_from(party, true);
  report_growth(before);
}

/* The receive that matches is the youngest of `count`. */
static void time_matching(const struct party* party, size_t count) {
  for (size_t i = 1; !party->server && i < count; ++i) {
    post(party->endpoint, kFirstUnusedTag + i, NULL, 0);
  }
  const double start = seconds();
  for (int trip = 0; trip < kRoundTrips; ++trip) {
    if (party->server) {
      signal_from(party, false);
      signal_from(party, true);
    } else {
      post(party->endpoint, kSignalTag, NULL, 0);
      signal_from(party, false);
      wait_for(party, 1);
    }
  }
  print_rate(kRoundTrips, start);
}

/* With both ends in one thread no poll is wasted on waiting, so instructions can be counted. */
static void send_to_self(const struct party* party, size_t count) {
  struct name name = {0};
  size_t size = sizeof name;
  CHECK(fi_getname(&party->endpoint->fid, &name, &size));
  const fi_addr_t self = insert(party, &name);
  static char sent[64];
  static char received[sizeof sent];
  for (size_t i = 0; i < count; ++i) {
    post(party->endpoint, kFirstUnusedTag, received, sizeof received);
    ssize_t result = 0;
    while ((result = fi_tsend(party->endpoint, sent, sizeof sent, NULL, self, kFirstUnusedTag,
                              NULL)) == -FI_EAGAIN) {
      poll_completions(party->completions, 0);
    }
    check_result(result, "fi_tsend");
    wait_for(party, 2);
  }
}

/* A connected endpoint that the client takes for one more peer, since it has rxm's connect data. */
static struct connection connect_stranger(const struct party* party, const char* address) {
  static const uint8_t kConnectData[24] = {1, 2, 4, 3, 1, 0, 2, 0, 0, 0x40};
  const struct node node = open_node("ndverbs", FI_MSG, address, "1", false);
  const struct connection stranger = open_connection(&node, node.info);
  CHECK(fi_connect(stranger.endpoint, &party->others_name, kConnectData, sizeof kConnectData));
  wait_for_event(stranger.events, FI_CONNECTED);
  return stranger;
}

/* Each peer sends its name and is answered. The first round connects them and the second is timed,
 * after a bad packet if `has_fault`. */
static void play_peers(const struct party* party, size_t count, bool has_fault,
                       const char* address) {
  static struct fid_ep* peers[kMostPeers];
  struct connection stranger = {0};
  for (size_t i = 0; i < count; ++i) {
    peers[i] = open_endpoint(party, party->info);
  }
  for (int round = 0; round < 2; ++round) {
    signal_from(party, false);
    if (has_fault && round == 0) {
      stranger = connect_stranger(party, address);
    } else if (has_fault) {
      CHECK(fi_inject(stranger.endpoint, "bad", 3, 0));
    }
    for (size_t i = 0; i < count; ++i) {
      post(peers[i], kNameTag, NULL, 0);
      send_name(party, peers[i]);
    }
    wait_for(party, count);
    signal_from(party, true);
  }
  if (has_fault) {
    wait_for_event(stranger.events, FI_SHUTDOWN);
  }
}

static void answer_peers(const struct party* party, size_t count) {
  static struct name names[kMostPeers];
  static fi_addr_t peers[kMostPeers];
  const struct memory before = memory_in_use();
  double start = 0;
  for (int round = 0; round < 2; ++round) {
    start = seconds();
    for (size_t i = 0; i < count; ++i) {
      post(party->endpoint, kNameTag, &names[i], sizeof names[i]);
    }
    signal_from(party, false);
    wait_for(party, count);
    for (size_t i = 0; i < count; ++i) {
      peers[i] = round == 0 ? insert(party, &names[i]) : peers[i];
      inject(party, party->endpoint, peers[i], kNameTag, NULL, 0);
    }
    signal_from(party, true);
  }
  report("seconds", seconds() - start);
  report_growth(before);
}

int main(int argc, char** argv) {
  if (argc != 7) {
    fail(
        "usage: bench_rdm server|client ADDRESS PORT PROVIDER unexpected|matching|peers|fault|self "
        "COUNT");
  }
  allow_every_descriptor();
  const bool server = strcmp(argv[1], "server") == 0;
  const char* job = argv[5];
  const size_t count = strtoul(argv[6], NULL, 10);
  /* An endpoint of stock rxm takes tens of megabytes, so the peers are always ours. */
  const struct party party = open_party(server, server ? "ndverbs" : argv[4], argv[2], argv[3]);
  if (strcmp(job, "unexpected") == 0) {
    keep_unexpected(&party, count);
  } else if (strcmp(job, "matching") == 0) {
    time_matching(&party, count);
  } else if (strcmp(job, "self") == 0) {
    send_to_self(&party, server ? 0 : count);
  } else if (count > kMostPeers) {
    fail("too many peers");
  } else if (server) {
    play_peers(&party, count, strcmp(job, "fault") == 0, argv[2]);
  } else {
    answer_peers(&party, count);
  }

  /* The client leaves first, once its last message has gone. */
  signal_from(&party, false);
  if (!server) {
    CHECK(fi_close(&party.endpoint->fid));
  }
  return EXIT_SUCCESS;
}
