#include "connection.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

_Noreturn void fail(const char* why) {
  fprintf(stderr, "error: %s\n", why);
  exit(EXIT_FAILURE);
}

size_t check_result(ssize_t result, const char* call) {
  if (result < 0) {
    fprintf(stderr, "in %s\n", call);
    fail(fi_strerror((int)-result));
  }
  return (size_t)result;
}

struct fid_eq* open_event_queue(const struct node* node) {
  struct fi_eq_attr attr = {.wait_obj = FI_WAIT_UNSPEC};
  struct fid_eq* events = NULL;
  CHECK(fi_eq_open(node->fabric, &attr, &events, NULL));
  return events;
}

struct fid_cq* open_completion_queue(const struct node* node, size_t size) {
  struct fi_cq_attr attr = {.size = size, .format = FI_CQ_FORMAT_DATA, .wait_obj = FI_WAIT_UNSPEC};
  struct fid_cq* completions = NULL;
  CHECK(fi_cq_open(node->domain, &attr, &completions, NULL));
  return completions;
}

struct node open_node(const char* provider, uint64_t caps, const char* address, const char* port,
                      bool server) {
  struct fi_info* hints = fi_allocinfo();
  if (hints == NULL) {
    fail("out of memory");
  }
  hints->caps = caps;
  hints->mode = FI_RX_CQ_DATA;
  /* Linux's verbs provider finds an IPv6 address only if it is told the format. */
  hints->addr_format = strchr(address, ':') != NULL ? FI_SOCKADDR_IN6 : FI_FORMAT_UNSPEC;
  hints->ep_attr->type = FI_EP_MSG;
  hints->domain_attr->mr_mode = FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY;
  hints->fabric_attr->prov_name = strdup(provider); /* fi_freeinfo frees it */

  struct node node = {0};
  CHECK(fi_getinfo(FI_VERSION(1, 17), address, port, server ? FI_SOURCE : 0, hints, &node.info));
  fi_freeinfo(hints);
  CHECK(fi_fabric(node.info->fabric_attr, &node.fabric, NULL));
  CHECK(fi_domain(node.fabric, node.info, &node.domain, NULL));
  printf("provider %s, domain %s, libfabric %u.%u\n", node.info->fabric_attr->prov_name,
         node.info->domain_attr->name, FI_MAJOR(fi_version()), FI_MINOR(fi_version()));

  if (server) {
    node.requests = open_event_queue(&node);
    CHECK(fi_passive_ep(node.fabric, node.info, &node.listener, NULL));
    CHECK(fi_pep_bind(node.listener, &node.requests->fid, 0));
    CHECK(fi_listen(node.listener));
    printf("listening on %s port %s\n", address, port);
  }
  fflush(stdout);
  return node;
}

void close_node(struct node* node) {
  if (node->listener != NULL) {
    CHECK(fi_close(&node->listener->fid));
    CHECK(fi_close(&node->requests->fid));
  }
  CHECK(fi_close(&node->domain->fid));
  CHECK(fi_close(&node->fabric->fid));
  fi_freeinfo(node->info);
}

struct connection open_connection(const struct node* node, struct fi_info* info) {
  struct connection connection = {
      .events = open_event_queue(node),
      .sends = open_completion_queue(node, info->tx_attr->size),
      .receives = open_completion_queue(node, info->rx_attr->size),
  };
  CHECK(fi_endpoint(node->domain, info, &connection.endpoint, NULL));
  CHECK(fi_ep_bind(connection.endpoint, &connection.events->fid, 0));
  CHECK(fi_ep_bind(connection.endpoint, &connection.sends->fid, FI_TRANSMIT));
  CHECK(fi_ep_bind(connection.endpoint, &connection.receives->fid, FI_RECV));
  CHECK(fi_enable(connection.endpoint));
  return connection;
}

void close_connection(struct connection* connection) {
  CHECK(fi_close(&connection->endpoint->fid));
  CHECK(fi_close(&connection->receives->fid));
  CHECK(fi_close(&connection->sends->fid));
  CHECK(fi_close(&connection->events->fid));
}

struct event wait_for_event(struct fid_eq* events, uint32_t type) {
  union {
    struct fi_eq_cm_entry entry;
    uint8_t bytes[sizeof(struct fi_eq_cm_entry) + kMaxConnectionData];
  } room = {0};
  uint32_t found = 0;
  const ssize_t result = fi_eq_sread(events, &found, &room, sizeof room, kWaitMs, 0);
  if (result == -FI_EAVAIL) {
    struct fi_eq_err_entry error = {0};
    CHECK(fi_eq_readerr(events, &error, 0));
    fprintf(stderr, "%s\n", fi_eq_strerror(events, error.prov_errno, error.err_data, NULL, 0));
    fail(fi_strerror(error.err));
  }
  const size_t size = check_result(result, "fi_eq_sread") - sizeof room.entry;
  if (found != type) {
    fprintf(stderr, "%s\n", fi_tostr(&found, FI_TYPE_EQ_EVENT));
    fail("unexpected event");
  }
  struct event event = {.request = room.entry.info, .size = size};
  memcpy(event.data, room.bytes + sizeof room.entry, size);
  return event;
}

struct fi_cq_data_entry wait_for_completion(struct fid_cq* completions) {
  struct fi_cq_data_entry entry = {0};
  const ssize_t result = fi_cq_sread(completions, &entry, 1, NULL, kWaitMs);
  if (result == -FI_EAVAIL) {
    struct fi_cq_err_entry error = {0};
    CHECK(fi_cq_readerr(completions, &error, 0));
    fprintf(stderr, "%s\n", fi_cq_strerror(completions, error.prov_errno, error.err_data, NULL, 0));
    fail(fi_strerror(error.err));
  }
  check_result(result, "fi_cq_sread");
  return entry;
}
