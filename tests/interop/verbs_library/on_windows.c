/* One thread drives both ends of a connection on the address and port given, through non-blocking
 * channels that it waits for with WSAPoll and select. */
#include <rdma/rdma_verbs.h>
#include <string.h>

#include "connection.h"
#include "expect.h"

static const char kGreeting[] = "hello";

static void make_non_blocking(int fd) {
  u_long on = 1;
  EXPECT(ioctlsocket(fd, FIONBIO, &on) == 0);
}

/* WSAPoll waits, and select must agree with it. */
static bool is_readable(int fd, int wait_ms) {
  WSAPOLLFD polled = {.fd = fd, .events = POLLIN};
  const int ready = WSAPoll(&polled, 1, wait_ms);
  fd_set selected = {.fd_count = 1, .fd_array = {fd}};
  struct timeval at_once = {0};
  EXPECT(ready >= 0 && select(0, &selected, NULL, NULL, &at_once) == ready);
  return ready == 1;
}

static void expect_no_event(struct rdma_event_channel* channel) {
  struct rdma_cm_event* event = NULL;
  errno = 0;
  EXPECT(!is_readable(channel->fd, 0));
  EXPECT(rdma_get_cm_event(channel, &event) == -1 && errno == EAGAIN);
}

static struct rdma_event_channel* open_channel(void) {
  struct rdma_event_channel* channel = rdma_create_event_channel();
  EXPECT(channel != NULL);
  make_non_blocking(channel->fd);
  expect_no_event(channel);
  return channel;
}

static struct rdma_cm_id* take_event(struct rdma_event_channel* channel,
                                     enum rdma_cm_event_type type) {
  struct rdma_cm_event* event = NULL;
  EXPECT(is_readable(channel->fd, kWaitMs));
  EXPECT(rdma_get_cm_event(channel, &event) == 0 && event->event == type);
  struct rdma_cm_id* id = event->id;
  EXPECT(rdma_ack_cm_event(event) == 0);
  return id;
}

static void add_queues(struct rdma_cm_id* id) {
  struct ibv_qp_init_attr pair = {.cap = {2, 1, 1, 1, sizeof kGreeting}, .qp_type = IBV_QPT_RC};
  EXPECT(rdma_create_qp(id, NULL, &pair) == 0);
}

static void expect_no_completion_event(struct ibv_comp_channel* channel) {
  struct ibv_cq* cq = NULL;
  void* context = NULL;
  errno = 0;
  EXPECT(!is_readable(channel->fd, 0));
  EXPECT(ibv_get_cq_event(channel, &cq, &context) == -1 && errno == EAGAIN);
}

static void greet(struct rdma_cm_id* from, struct rdma_cm_id* to) {
  char received[sizeof kGreeting] = "";
  struct ibv_mr* region = rdma_reg_msgs(to, received, sizeof received);
  EXPECT(region != NULL && rdma_post_recv(to, NULL, received, sizeof received, region) == 0);
  make_non_blocking(to->recv_cq_channel->fd);
  EXPECT(ibv_req_notify_cq(to->recv_cq, 0) == 0);
  expect_no_completion_event(to->recv_cq_channel);

  EXPECT(rdma_post_send(from, NULL, (void*)kGreeting, sizeof kGreeting, NULL, IBV_SEND_INLINE) ==
         0);
  struct ibv_cq* cq = NULL;
  void* context = NULL;
  struct ibv_wc completion;
  EXPECT(is_readable(to->recv_cq_channel->fd, kWaitMs));
  EXPECT(ibv_get_cq_event(to->recv_cq_channel, &cq, &context) == 0 && cq == to->recv_cq);
  ibv_ack_cq_events(cq, 1);
  expect_no_completion_event(to->recv_cq_channel);
  EXPECT(ibv_poll_cq(cq, 1, &completion) == 1 && completion.status == IBV_WC_SUCCESS);
  EXPECT(strcmp(received, kGreeting) == 0 && rdma_dereg_mr(region) == 0);
}

/* uDAPL needs a read's completion to have its length. */
static void read_from(struct rdma_cm_id* reader, struct rdma_cm_id* owner) {
  char copy[sizeof kGreeting] = "";
  struct ibv_mr* source =
      ibv_reg_mr(owner->pd, (void*)kGreeting, sizeof kGreeting, IBV_ACCESS_REMOTE_READ);
  struct ibv_mr* sink = rdma_reg_msgs(reader, copy, sizeof copy);
  struct ibv_wc completion;
  EXPECT(source != NULL && sink != NULL);
  EXPECT(rdma_post_read(reader, NULL, copy, sizeof copy, sink, IBV_SEND_SIGNALED,
                        (uintptr_t)kGreeting, source->rkey) == 0);
  EXPECT(rdma_get_send_comp(reader, &completion) == 1 && completion.byte_len == sizeof copy);
  EXPECT(strcmp(copy, kGreeting) == 0 && rdma_dereg_mr(source) == 0 && rdma_dereg_mr(sink) == 0);
}

static struct rdma_cm_id* listen_on(struct sockaddr* address) {
  struct rdma_cm_id* listener = NULL;
  EXPECT(rdma_create_id(open_channel(), &listener, NULL, RDMA_PS_TCP) == 0);
  EXPECT(rdma_bind_addr(listener, address) == 0 && rdma_listen(listener, 1) == 0);
  return listener;
}

static struct rdma_cm_id* accept_one(struct rdma_cm_id* listener) {
  struct rdma_cm_id* server = take_event(listener->channel, RDMA_CM_EVENT_CONNECT_REQUEST);
  expect_no_event(listener->channel);
  /* As uDAPL does, make the queue pair on another id, and move it. */
  struct rdma_cm_id* maker = NULL;
  struct sockaddr_in any_port = server->route.addr.src_sin;
  any_port.sin_port = 0;
  EXPECT(rdma_create_id(NULL, &maker, NULL, RDMA_PS_TCP) == 0);
  EXPECT(rdma_bind_addr(maker, (struct sockaddr*)&any_port) == 0);
  add_queues(maker);
  server->qp = maker->qp;
  server->recv_cq = maker->recv_cq;
  server->recv_cq_channel = maker->recv_cq_channel;
  maker->qp = NULL;
  EXPECT(rdma_destroy_id(maker) == 0);
  EXPECT(rdma_accept(server, NULL) == 0);
  return server;
}

static void use_channels(struct rdma_cm_id* listener) {
  struct rdma_cm_id* client = NULL;
  EXPECT(rdma_create_id(open_channel(), &client, NULL, RDMA_PS_TCP) == 0);
  EXPECT(rdma_resolve_addr(client, NULL, rdma_get_local_addr(listener), kWaitMs) == 0);
  take_event(client->channel, RDMA_CM_EVENT_ADDR_RESOLVED);
  EXPECT(rdma_resolve_route(client, kWaitMs) == 0);
  take_event(client->channel, RDMA_CM_EVENT_ROUTE_RESOLVED);
  expect_no_event(client->channel);
  add_queues(client);
  EXPECT(rdma_connect(client, NULL) == 0);
  struct rdma_cm_id* server = accept_one(listener);
  take_event(client->channel, RDMA_CM_EVENT_ESTABLISHED);
  take_event(server->channel, RDMA_CM_EVENT_ESTABLISHED);
  greet(client, server);
  read_from(client, server);

  struct ibv_async_event event;
  make_non_blocking(client->verbs->async_fd);
  errno = 0;
  EXPECT(!is_readable(client->verbs->async_fd, 0));
  EXPECT(ibv_get_async_event(client->verbs, &event) == -1 && errno == EAGAIN);

  expect_no_event(server->channel);
  EXPECT(rdma_disconnect(client) == 0);
  take_event(server->channel, RDMA_CM_EVENT_DISCONNECTED);
  rdma_destroy_ep(client);
  rdma_destroy_ep(server);
}

/* A libfabric endpoint of this process connects to the verbs listener, and receives from it. */
static void use_beside_libfabric(struct rdma_cm_id* listener, const char* host, const char* port) {
  struct node node = open_node("verbs", FI_MSG, host, port, false);
  struct connection client = open_connection(&node, node.info);
  char received[sizeof kGreeting] = "";
  struct fid_mr* region = NULL;
  CHECK(fi_mr_reg(node.domain, received, sizeof received, FI_RECV, 0, 0, 0, &region, NULL));
  CHECK(fi_recv(client.endpoint, received, sizeof received, fi_mr_desc(region), 0, NULL));
  CHECK(fi_connect(client.endpoint, node.info->dest_addr, NULL, 0));
  struct rdma_cm_id* server = accept_one(listener);
  wait_for_event(client.events, FI_CONNECTED);
  take_event(server->channel, RDMA_CM_EVENT_ESTABLISHED);

  EXPECT(rdma_post_send(server, NULL, (void*)kGreeting, sizeof kGreeting, NULL, IBV_SEND_INLINE) ==
         0);
  EXPECT(wait_for_completion(client.receives).len == sizeof kGreeting);
  EXPECT(strcmp(received, kGreeting) == 0);

  /* Closing all of libfabric's objects leaves verbs working. */
  close_connection(&client);
  CHECK(fi_close(&region->fid));
  close_node(&node);
  take_event(server->channel, RDMA_CM_EVENT_DISCONNECTED);
  rdma_destroy_ep(server);
  use_channels(listener);
}

int main(int count, char** arguments) {
  struct rdma_addrinfo* address = NULL;
  EXPECT(count == 4 && rdma_getaddrinfo(arguments[2], arguments[3], NULL, &address) == 0);
  struct rdma_cm_id* listener = listen_on(address->ai_dst_addr);
  if (strcmp(arguments[1], "libfabric") == 0) {
    use_beside_libfabric(listener, arguments[2], arguments[3]);
  } else {
    use_channels(listener);
  }
  rdma_destroy_ep(listener);
  rdma_freeaddrinfo(address);
  printf("done: %s\n", arguments[1]);
  return 0;
}
