#include "link.h"

static void give_queue_pair(struct rdma_cm_id* id) {
  struct ibv_qp_init_attr shape = {.cap = {1, 1, 1, 1}, .qp_type = IBV_QPT_RC};
  REQUIRE(rdma_create_qp(id, NULL, &shape) == 0);
}

/* NOLINTNEXTLINE(misc-use-internal-linkage): called from elsewhere. */
__declspec(dllexport) void connect_to_itself(const char* port) {
  const struct link client = open_link("127.0.0.1", port, false, false);
  struct link server = {.events = rdma_create_event_channel()};
  REQUIRE(rdma_create_id(server.events, &server.listener, NULL, RDMA_PS_TCP) == 0);
  REQUIRE(rdma_bind_addr(server.listener, rdma_get_peer_addr(client.id)) == 0);
  REQUIRE(rdma_listen(server.listener, 1) == 0);
  REQUIRE(rdma_connect(client.id, NULL) == 0);
  server.id = await_event(&server, RDMA_CM_EVENT_CONNECT_REQUEST)->id;
  give_queue_pair(server.id);
  REQUIRE(rdma_accept(server.id, NULL) == 0);
  await_event(&client, RDMA_CM_EVENT_ESTABLISHED);
}
