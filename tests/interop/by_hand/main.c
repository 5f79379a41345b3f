/* What verbs has beyond NetworkDirect, checked at both ends of a RoCE link. Unless a part says
 * otherwise, each end does to the other what the other does to it. */
#include <arpa/inet.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "end.h"

#define EXPECT(condition) ((condition) ? (void)0 : die("expected " #condition))

enum { kImmediate = 0x01020304, kDatagram = 1024, kGrh = sizeof(struct ibv_grh) };

/* The peer's bytes differ from ours, and those of one step from the next. */
static uint8_t byte_at(size_t index, bool server, int step) {
  return (uint8_t)((index % 251) + (server ? 100 : 0) + step);
}

static void fill(const struct end* end, int step) {
  for (size_t index = 0; index < kBytes; ++index) {
    end->memory->source[index] = byte_at(index, is_server(end->link), step);
  }
}

static bool is_peers(const struct end* end, const uint8_t* bytes, size_t size, int step) {
  for (size_t index = 0; index < size; ++index) {
    if (bytes[index] != byte_at(index, !is_server(end->link), step)) {
      return false;
    }
  }
  return true;
}

static struct ibv_wc succeeded(const struct end* end, struct ibv_cq* queue,
                               enum ibv_wc_opcode opcode) {
  const struct ibv_wc completion = take(end, queue);
  if (completion.status != IBV_WC_SUCCESS) {
    die(ibv_wc_status_str(completion.status));
  }
  EXPECT(completion.opcode == opcode);
  EXPECT(completion.qp_num == end->pair->qp_num);
  return completion;
}

static struct ibv_wc received(const struct end* end, enum ibv_wc_opcode opcode, uint32_t size) {
  const struct ibv_wc completion = succeeded(end, end->receives, opcode);
  EXPECT(completion.byte_len == size);
  EXPECT((completion.wc_flags & IBV_WC_WITH_IMM) && completion.imm_data == htonl(kImmediate));
  return completion;
}

static struct ibv_send_wr to_peer(const struct end* end, enum ibv_wr_opcode opcode, size_t offset) {
  return (struct ibv_send_wr){.opcode = opcode,
                              .imm_data = htonl(kImmediate),
                              .wr.rdma = {end->peer.address + offset, end->peer.key}};
}

static void send_and_write(const struct end* end, uint32_t size, int step) {
  struct memory* memory = end->memory;
  const size_t written = offsetof(struct memory, written);
  const uint32_t half = size / 2;
  fill(end, step);
  post_receive(end, memory->received, 1);
  post_receive(end, memory->received, kBytes);
  meet(end->link);

  post(end, to_peer(end, IBV_WR_RDMA_WRITE, written), memory->source, half);
  post(end, to_peer(end, IBV_WR_RDMA_WRITE_WITH_IMM, written + half), memory->source + half, half);
  post(end, to_peer(end, IBV_WR_SEND_WITH_IMM, 0), memory->source, size);
  EXPECT(succeeded(end, end->sends, IBV_WC_RDMA_WRITE).wr_id == IBV_WR_RDMA_WRITE);
  EXPECT(succeeded(end, end->sends, IBV_WC_RDMA_WRITE).wr_id == IBV_WR_RDMA_WRITE_WITH_IMM);
  EXPECT(succeeded(end, end->sends, IBV_WC_SEND).wr_id == IBV_WR_SEND_WITH_IMM);

  received(end, IBV_WC_RECV_RDMA_WITH_IMM, half);
  EXPECT(is_peers(end, memory->written, size, step));
  received(end, IBV_WC_RECV, size);
  EXPECT(is_peers(end, memory->received, size, step));
}

/* The second round is on the same queue pairs, after a RESET. */
static void reliable(const struct link* link, bool extended) {
  struct end end = open_end(link, IBV_QPT_RC, extended, NULL);
  exchange_windows(&end);
  for (int round = 0; round < 2; ++round) {
    connect_by_hand(link, end.pair);
    send_and_write(&end, kBytes, round);
    post(&end, to_peer(&end, IBV_WR_RDMA_READ, offsetof(struct memory, source)), end.memory->read,
         kBytes);
    succeeded(&end, end.sends, IBV_WC_RDMA_READ);
    EXPECT(is_peers(&end, end.memory->read, kBytes, round));
    meet(link);
    struct ibv_qp_attr reset = {.qp_state = IBV_QPS_RESET};
    REQUIRE((errno = ibv_modify_qp(end.pair, &reset, IBV_QP_STATE)) == 0);
  }
  close_end(&end, NULL);
}

/* Few enough packets for any queue on the way, since nothing is sent again. */
static void unreliable(const struct link* link, bool extended) {
  struct end end = open_end(link, IBV_QPT_UC, extended, NULL);
  exchange_windows(&end);
  connect_by_hand(link, end.pair);
  send_and_write(&end, 5002, 0);
  close_end(&end, NULL);
}

static void post_atomic(const struct end* end, enum ibv_wr_opcode opcode, size_t offset,
                        uint64_t compare_add, uint64_t swap, uint64_t* old_value) {
  const struct ibv_send_wr request = {
      .opcode = opcode,
      .wr.atomic = {end->peer.address + offset, compare_add, swap, end->peer.key}};
  post(end, request, old_value, sizeof *old_value);
}

static uint64_t compare_and_swap(const struct end* end, uint64_t compare, uint64_t swap) {
  post_atomic(end, IBV_WR_ATOMIC_CMP_AND_SWP, 0, compare, swap, end->memory->old_values);
  succeeded(end, end->sends, IBV_WC_COMP_SWAP);
  return end->memory->old_values[0];
}

static void atomics(const struct link* link, bool extended) {
  /* Each byte differs, so that a wrong byte order shows. */
  const uint64_t addend = 0x0102030405060790;
  const uint64_t last = 0xF1E2D3C4B5A69788;
  struct end end = open_end(link, IBV_QPT_RC, extended, NULL);
  exchange_windows(&end);
  uint64_t* old_values = end.memory->old_values;
  const size_t count = sizeof end.memory->old_values / sizeof *old_values;
  connect_by_hand(link, end.pair);

  /* More at once than may be outstanding. */
  for (size_t index = 0; index < count; ++index) {
    post_atomic(&end, IBV_WR_ATOMIC_FETCH_AND_ADD, 0, addend, 0, &old_values[index]);
  }
  for (size_t index = 0; index < count; ++index) {
    EXPECT(succeeded(&end, end.sends, IBV_WC_FETCH_ADD).byte_len == sizeof addend);
    EXPECT(old_values[index] == index * addend);
  }
  EXPECT(compare_and_swap(&end, 1, 2) == count * addend);
  EXPECT(compare_and_swap(&end, count * addend, last) == count * addend);
  meet(link);
  EXPECT(end.memory->counter == last);

  /* A word beyond the region. That ends the connection, so only the client tries it. */
  if (!is_server(link)) {
    post_atomic(&end, IBV_WR_ATOMIC_FETCH_AND_ADD, sizeof(struct memory), addend, 0, old_values);
    EXPECT(take(&end, end.sends).status == IBV_WC_REM_ACCESS_ERR);
  }
  meet(link);
  EXPECT(end.memory->counter == last);
  close_end(&end, NULL);
}

static void send_datagram(const struct end* end, struct ibv_ah* handle, uint32_t number,
                          uint32_t q_key, uint32_t size) {
  REQUIRE(handle != NULL);
  const struct ibv_send_wr request = {.opcode = IBV_WR_SEND_WITH_IMM,
                                      .imm_data = htonl(kImmediate),
                                      .wr.ud = {handle, number, q_key}};
  post(end, request, end->memory->source, size);
  succeeded(end, end->sends, IBV_WC_SEND);
  REQUIRE((errno = ibv_destroy_ah(handle)) == 0);
}

/* The client asks, and the server answers to wherever the question came from. */
static void ask_and_answer(const struct end* end, struct remote server, uint32_t q_key) {
  struct ibv_pd* domain = end->link->domain;
  uint8_t* bytes = end->memory->received;
  fill(end, 0);
  post_receive(end, bytes, kGrh + kDatagram);
  meet(end->link);

  if (!is_server(end->link)) {
    /* The first has a wrong Q_Key, and must not take the receive. */
    send_datagram(end, ibv_create_ah(domain, &server.vector), server.number, q_key + 1, 1);
    send_datagram(end, ibv_create_ah(domain, &server.vector), server.number, q_key, kDatagram);
  }
  struct ibv_wc completion = received(end, IBV_WC_RECV, kGrh + kDatagram);
  EXPECT(completion.wc_flags & IBV_WC_GRH);
  EXPECT(is_peers(end, bytes + kGrh, kDatagram, 0));
  if (is_server(end->link)) {
    send_datagram(end, ibv_create_ah_from_wc(domain, &completion, (struct ibv_grh*)bytes, 1),
                  completion.src_qp, q_key, kDatagram);
  } else {
    EXPECT(completion.src_qp == server.number);
  }
}

static void datagrams(const struct link* link, bool extended) {
  const struct end end = open_end(link, IBV_QPT_UD, extended, NULL);
  ask_and_answer(&end, connect_by_hand(link, end.pair), kQKey);
  close_end(&end, NULL);
}

static const char kQuestion[] = "who serves this port?";
static const char kAnswer[] = "this queue pair";

static struct rdma_conn_param saying(const char* text) {
  return (struct rdma_conn_param){.private_data = text, .private_data_len = strlen(text) + 1};
}

static bool says(const struct rdma_cm_event* event, const char* text) {
  return event->param.ud.private_data_len > strlen(text) &&
         strcmp(event->param.ud.private_data, text) == 0;
}

static void offer_service(const struct link* link, bool extended, struct rdma_cm_id* listener) {
  REQUIRE(rdma_bind_addr(listener, rdma_get_local_addr(link->listener)) == 0);
  REQUIRE(rdma_listen(listener, 1) == 0);
  meet(link);
  struct rdma_cm_event* request = await_event(link, RDMA_CM_EVENT_CONNECT_REQUEST);
  EXPECT(says(request, kQuestion));
  struct rdma_cm_id* id = request->id;
  rdma_ack_cm_event(request);

  const struct end end = open_end(link, IBV_QPT_UD, extended, id);
  struct rdma_conn_param answer = saying(kAnswer);
  REQUIRE(rdma_accept(id, &answer) == 0);
  ask_and_answer(&end, (struct remote){0}, RDMA_UDP_QKEY);
  close_end(&end, id);
  REQUIRE(rdma_destroy_id(listener) == 0);
}

static void use_service(const struct link* link, bool extended, struct rdma_cm_id* id) {
  enum { kResolveMs = 10000 };
  REQUIRE(rdma_resolve_addr(id, NULL, rdma_get_peer_addr(link->id), kResolveMs) == 0);
  rdma_ack_cm_event(await_event(link, RDMA_CM_EVENT_ADDR_RESOLVED));
  REQUIRE(rdma_resolve_route(id, kResolveMs) == 0);
  rdma_ack_cm_event(await_event(link, RDMA_CM_EVENT_ROUTE_RESOLVED));
  const struct end end = open_end(link, IBV_QPT_UD, extended, id);
  meet(link);

  struct rdma_conn_param question = saying(kQuestion);
  REQUIRE(rdma_connect(id, &question) == 0);
  struct rdma_cm_event* event = await_event(link, RDMA_CM_EVENT_ESTABLISHED);
  EXPECT(says(event, kAnswer));
  const struct rdma_ud_param server = event->param.ud;
  rdma_ack_cm_event(event);
  ask_and_answer(&end, (struct remote){server.ah_attr, server.qp_num}, server.qkey);
  close_end(&end, id);
}

/* RDMA_PS_UDP, on the link's own port number. */
static void service(const struct link* link, bool extended) {
  struct rdma_cm_id* id = NULL;
  REQUIRE(rdma_create_id(link->events, &id, NULL, RDMA_PS_UDP) == 0);
  (is_server(link) ? offer_service : use_service)(link, extended, id);
}

int main(int argc, char** argv) {
  static const struct {
    const char* name;
    void (*run)(const struct link*, bool extended);
  } kParts[] = {{"RC", reliable},
                {"UC", unreliable},
                {"atomics", atomics},
                {"UD", datagrams},
                {"RDMA_PS_UDP", service}};
  if (argc != 5) {
    die("usage: verbs_by_hand server|client SERVER-ADDRESS PORT plain|extended");
  }
  struct link link = open_link(argv[2], argv[3], strcmp(argv[1], "server") == 0, true);
  establish_link(&link);
  for (size_t index = 0; index < sizeof kParts / sizeof *kParts; ++index) {
    kParts[index].run(&link, strcmp(argv[4], "extended") == 0);
    printf("done: %s\n", kParts[index].name);
    fflush(stdout);
  }
  end_link(&link);
  return EXIT_SUCCESS;
}
