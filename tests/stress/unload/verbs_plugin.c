#include <errno.h>
#include <stdlib.h>

#include "link.h"
#include "plugin.h"

static struct ibv_context* device;
static struct ibv_pd* domain;
static struct ibv_mr* region;
static struct ibv_cq* queue;
static struct link server, client;

static struct sockaddr_in loopback(const char* port) {
  struct sockaddr_in address = {.sin_family = AF_INET, .sin_port = htons(strtol(port, NULL, 10))};
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  return address;
}

void open_domain(void) {
  static char memory[64];
  struct ibv_device** devices = ibv_get_device_list(NULL);
  REQUIRE(devices != NULL && (device = ibv_open_device(devices[0])) != NULL);
  ibv_free_device_list(devices);
  REQUIRE((domain = ibv_alloc_pd(device)) != NULL);
  REQUIRE((region = ibv_reg_mr(domain, memory, sizeof memory, 0)) != NULL);
  /* An armed queue has a request pending, which its close has to collect. */
  REQUIRE((queue = ibv_create_cq(device, 1, NULL, ibv_create_comp_channel(device), 0)) != NULL);
  REQUIRE(ibv_req_notify_cq(queue, 0) == 0);
}

static int try_to_listen(const char* port) {
  struct sockaddr_in address = loopback(port);
  REQUIRE((server.events = rdma_create_event_channel()) != NULL);
  REQUIRE(rdma_create_id(server.events, &server.listener, NULL, RDMA_PS_TCP) == 0);
  REQUIRE(rdma_bind_addr(server.listener, (struct sockaddr*)&address) == 0);
  return rdma_listen(server.listener, 1);
}

void open_listener(const char* port) {
  open_domain();
  REQUIRE(try_to_listen(port) == 0);
}

void open_connection_to_itself(const char* port) {
  open_listener(port);
  client = open_link("127.0.0.1", port, false, true);
  REQUIRE(rdma_connect(client.id, NULL) == 0);
  struct rdma_cm_event* request = await_event(&server, RDMA_CM_EVENT_CONNECT_REQUEST);
  server.id = request->id;
  rdma_ack_cm_event(request);
  struct ibv_qp_init_attr shape = {.cap = {1, 1, 1, 1}, .qp_type = IBV_QPT_RC};
  REQUIRE(rdma_create_qp(server.id, NULL, &shape) == 0);
  REQUIRE(rdma_accept(server.id, NULL) == 0);
  rdma_ack_cm_event(await_event(&client, RDMA_CM_EVENT_ESTABLISHED));
}

void close_all(void) {
  if (server.id != NULL) {
    REQUIRE(rdma_disconnect(client.id) == 0);
    close_link(&client);
    rdma_destroy_ep(server.id);
  }
  if (server.listener != NULL) {
    REQUIRE(rdma_destroy_id(server.listener) == 0);
    rdma_destroy_event_channel(server.events);
  }
  if (device != NULL) {
    struct ibv_comp_channel* channel = queue->channel;
    REQUIRE(ibv_destroy_cq(queue) == 0 && ibv_destroy_comp_channel(channel) == 0);
    REQUIRE(ibv_dereg_mr(region) == 0 && ibv_dealloc_pd(domain) == 0);
    REQUIRE(ibv_close_device(device) == 0);
  }
  server = (struct link){0};
  device = NULL;
}

bool listening_is_refused(const char* port) { return try_to_listen(port) != 0 && errno == EDEADLK; }

bool connecting_is_refused(const char* port) {
  struct sockaddr_in address = loopback(port);
  struct rdma_cm_id* id = NULL;
  REQUIRE(rdma_create_id(NULL, &id, NULL, RDMA_PS_TCP) == 0);
  const bool refused =
      rdma_resolve_addr(id, NULL, (struct sockaddr*)&address, 1000) != 0 && errno == EDEADLK;
  return rdma_destroy_id(id) == 0 && refused;
}

bool waiting_is_refused(void) {
  struct rdma_cm_event* event = NULL;
  return rdma_get_cm_event(server.events, &event) != 0 && errno == ECANCELED;
}
