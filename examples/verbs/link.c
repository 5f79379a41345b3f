#include "link.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { kDepth = 4, kResolveMs = 10000 };

_Noreturn void die(const char* why) {
  fprintf(stderr, "error: %s\n", why);
  exit(EXIT_FAILURE);
}

_Noreturn void die_of_errno(const char* condition) {
  perror(condition);
  exit(EXIT_FAILURE);
}

struct rdma_cm_event* await_event(const struct link* link, enum rdma_cm_event_type type) {
  struct rdma_cm_event* event = NULL;
  REQUIRE(rdma_get_cm_event(link->events, &event) == 0);
  if (event->event != type) {
    die(rdma_event_str(event->event));
  }
  return event;
}

static struct ibv_cq* open_queue(struct ibv_context* device, bool sleep) {
  struct ibv_comp_channel* channel = sleep ? ibv_create_comp_channel(device) : NULL;
  REQUIRE(!sleep || channel != NULL);
  struct ibv_cq* queue = ibv_create_cq(device, kDepth, NULL, channel, 0);
  REQUIRE(queue != NULL);
  REQUIRE(!sleep || (errno = ibv_req_notify_cq(queue, 0)) == 0);
  return queue;
}

static void close_queue(struct ibv_cq* queue) {
  struct ibv_comp_channel* channel = queue->channel;
  REQUIRE((errno = ibv_destroy_cq(queue)) == 0);
  REQUIRE(channel == NULL || (errno = ibv_destroy_comp_channel(channel)) == 0);
}

static void await_request(struct link* link, struct sockaddr* address) {
  REQUIRE(rdma_create_id(link->events, &link->listener, NULL, RDMA_PS_TCP) == 0);
  REQUIRE(rdma_bind_addr(link->listener, address) == 0);
  REQUIRE(rdma_listen(link->listener, 1) == 0);
  puts("listening");
  fflush(stdout);
  struct rdma_cm_event* request = await_event(link, RDMA_CM_EVENT_CONNECT_REQUEST);
  link->id = request->id;
  rdma_ack_cm_event(request);
}

static void find_route(struct link* link, struct sockaddr* server) {
  REQUIRE(rdma_create_id(link->events, &link->id, NULL, RDMA_PS_TCP) == 0);
  REQUIRE(rdma_resolve_addr(link->id, NULL, server, kResolveMs) == 0);
  rdma_ack_cm_event(await_event(link, RDMA_CM_EVENT_ADDR_RESOLVED));
  REQUIRE(rdma_resolve_route(link->id, kResolveMs) == 0);
  rdma_ack_cm_event(await_event(link, RDMA_CM_EVENT_ROUTE_RESOLVED));
}

struct link open_link(const char* address, const char* port, bool server, bool sleep) {
  const struct rdma_addrinfo hints = {.ai_flags = server ? RAI_PASSIVE : 0,
                                      .ai_port_space = RDMA_PS_TCP};
  struct rdma_addrinfo* found = NULL;
  if (rdma_getaddrinfo(address, port, &hints, &found) != 0) {
    die("no such address or port");
  }
  struct link link = {.events = rdma_create_event_channel()};
  REQUIRE(link.events != NULL);
  if (server) {
    await_request(&link, found->ai_src_addr);
  } else {
    find_route(&link, found->ai_dst_addr);
  }
  rdma_freeaddrinfo(found);
  printf("device %s\n", ibv_get_device_name(link.id->verbs->device));

  link.domain = ibv_alloc_pd(link.id->verbs);
  REQUIRE(link.domain != NULL);
  link.sends = open_queue(link.id->verbs, sleep);
  link.receives = open_queue(link.id->verbs, sleep);
  struct ibv_qp_init_attr shape = {
      .send_cq = link.sends,
      .recv_cq = link.receives,
      .cap = {.max_send_wr = kDepth, .max_recv_wr = kDepth, .max_send_sge = 1, .max_recv_sge = 1},
      .qp_type = IBV_QPT_RC,
  };
  REQUIRE(rdma_create_qp(link.id, link.domain, &shape) == 0);
  return link;
}

void close_link(struct link* link) {
  rdma_destroy_qp(link->id);
  close_queue(link->receives);
  close_queue(link->sends);
  REQUIRE((errno = ibv_dealloc_pd(link->domain)) == 0);
  REQUIRE(rdma_destroy_id(link->id) == 0);
  REQUIRE(link->listener == NULL || rdma_destroy_id(link->listener) == 0);
  rdma_destroy_event_channel(link->events);
}

static const struct rdma_conn_param kParameters = {
    .responder_resources = 1, .initiator_depth = 1, .retry_count = 7, .rnr_retry_count = 7};

void accept_client(const struct link* link, struct window offer) {
  struct rdma_conn_param parameters = kParameters;
  parameters.private_data = &offer;
  parameters.private_data_len = sizeof offer;
  REQUIRE(rdma_accept(link->id, &parameters) == 0);
  rdma_ack_cm_event(await_event(link, RDMA_CM_EVENT_ESTABLISHED));
}

struct window connect_to_server(const struct link* link) {
  struct rdma_conn_param parameters = kParameters;
  REQUIRE(rdma_connect(link->id, &parameters) == 0);
  struct rdma_cm_event* event = await_event(link, RDMA_CM_EVENT_ESTABLISHED);
  struct window offer;
  if (event->param.conn.private_data_len < sizeof offer) { /* RoCE pads it. */
    die("the server offered no window");
  }
  memcpy(&offer, event->param.conn.private_data, sizeof offer);
  rdma_ack_cm_event(event);
  return offer;
}

struct ibv_wc await_completion(struct ibv_cq* queue) {
  struct ibv_wc completion;
  int count = 0;
  while ((count = ibv_poll_cq(queue, 1, &completion)) == 0) {
    if (queue->channel != NULL) {
      void* context = NULL;
      REQUIRE(ibv_get_cq_event(queue->channel, &queue, &context) == 0);
      ibv_ack_cq_events(queue, 1);
      REQUIRE((errno = ibv_req_notify_cq(queue, 0)) == 0);
    }
  }
  if (count < 0 || completion.status != IBV_WC_SUCCESS) {
    die(count < 0 ? "ibv_poll_cq failed" : ibv_wc_status_str(completion.status));
  }
  return completion;
}
