#include "end.h"

#include <errno.h>
#include <stdlib.h>

enum { kDepth = 16 };

static struct ibv_cq* open_queue(struct ibv_context* device, bool extended) {
  struct ibv_cq_init_attr_ex shape = {
      .cqe = kDepth,
      .channel = ibv_create_comp_channel(device),
      .wc_flags = IBV_WC_EX_WITH_BYTE_LEN | IBV_WC_EX_WITH_IMM | IBV_WC_EX_WITH_QP_NUM |
                  IBV_WC_EX_WITH_SRC_QP,
  };
  REQUIRE(shape.channel != NULL);
  struct ibv_cq* queue = extended ? ibv_cq_ex_to_cq(ibv_create_cq_ex(device, &shape))
                                  : ibv_create_cq(device, kDepth, NULL, shape.channel, 0);
  REQUIRE(queue != NULL);
  REQUIRE((errno = ibv_req_notify_cq(queue, 0)) == 0);
  return queue;
}

static void close_queue(struct ibv_cq* queue) {
  struct ibv_comp_channel* channel = queue->channel;
  REQUIRE((errno = ibv_destroy_cq(queue)) == 0);
  REQUIRE((errno = ibv_destroy_comp_channel(channel)) == 0);
}

static uint64_t operations_of(enum ibv_qp_type type) {
  const uint64_t sends = IBV_QP_EX_WITH_SEND | IBV_QP_EX_WITH_SEND_WITH_IMM;
  const uint64_t writes = IBV_QP_EX_WITH_RDMA_WRITE | IBV_QP_EX_WITH_RDMA_WRITE_WITH_IMM;
  const uint64_t answered = IBV_QP_EX_WITH_RDMA_READ | IBV_QP_EX_WITH_ATOMIC_CMP_AND_SWP |
                            IBV_QP_EX_WITH_ATOMIC_FETCH_AND_ADD;
  return sends | (type != IBV_QPT_UD ? writes : 0) | (type == IBV_QPT_RC ? answered : 0);
}

struct end open_end(const struct link* link, enum ibv_qp_type type, bool extended,
                    struct rdma_cm_id* id) {
  struct ibv_context* device = link->id->verbs;
  struct end end = {.link = link,
                    .extended = extended,
                    .sends = open_queue(device, extended),
                    .receives = open_queue(device, extended),
                    .memory = calloc(1, sizeof(struct memory))};
  REQUIRE(end.memory != NULL);
  end.region = ibv_reg_mr(link->domain, end.memory, sizeof *end.memory,
                          IBV_ACCESS_LOCAL_WRITE | kRemoteAccess);
  REQUIRE(end.region != NULL);

  struct ibv_qp_init_attr_ex shape = {
      .send_cq = end.sends,
      .recv_cq = end.receives,
      .cap = {.max_send_wr = kDepth, .max_recv_wr = kDepth, .max_send_sge = 1, .max_recv_sge = 1},
      .qp_type = type,
      .comp_mask = IBV_QP_INIT_ATTR_PD | (extended ? IBV_QP_INIT_ATTR_SEND_OPS_FLAGS : 0),
      .pd = link->domain,
      .send_ops_flags = extended ? operations_of(type) : 0,
  };
  REQUIRE(id == NULL || rdma_create_qp_ex(id, &shape) == 0);
  end.pair = id != NULL ? id->qp : ibv_create_qp_ex(device, &shape);
  REQUIRE(end.pair != NULL);
  return end;
}

void exchange_windows(struct end* end) {
  end->peer = (struct window){(uintptr_t)end->memory, end->region->rkey};
  exchange(end->link, &end->peer, sizeof end->peer);
}

void close_end(const struct end* end, struct rdma_cm_id* id) {
  meet(end->link); /* The peer may still need an acknowledgement. */
  if (id != NULL) {
    rdma_destroy_qp(id);
    REQUIRE(rdma_destroy_id(id) == 0);
  } else {
    REQUIRE((errno = ibv_destroy_qp(end->pair)) == 0);
  }
  close_queue(end->receives);
  close_queue(end->sends);
  REQUIRE((errno = ibv_dereg_mr(end->region)) == 0);
  free(end->memory);
}

void post_receive(const struct end* end, void* bytes, uint32_t size) {
  struct ibv_sge buffer = {(uintptr_t)bytes, size, end->region->lkey};
  struct ibv_recv_wr request = {.sg_list = &buffer, .num_sge = 1};
  struct ibv_recv_wr* bad = NULL;
  REQUIRE((errno = ibv_post_recv(end->pair, &request, &bad)) == 0);
}

static void name_operation(struct ibv_qp_ex* pair, const struct ibv_send_wr* request) {
  const uint32_t key = request->wr.rdma.rkey;
  const uint64_t address = request->wr.rdma.remote_addr;
  switch (request->opcode) {
    case IBV_WR_SEND: ibv_wr_send(pair); break;
    case IBV_WR_SEND_WITH_IMM: ibv_wr_send_imm(pair, request->imm_data); break;
    case IBV_WR_RDMA_WRITE: ibv_wr_rdma_write(pair, key, address); break;
    case IBV_WR_RDMA_READ: ibv_wr_rdma_read(pair, key, address); break;
    case IBV_WR_RDMA_WRITE_WITH_IMM:
      ibv_wr_rdma_write_imm(pair, key, address, request->imm_data);
      break;
    case IBV_WR_ATOMIC_FETCH_AND_ADD:
      ibv_wr_atomic_fetch_add(pair, request->wr.atomic.rkey, request->wr.atomic.remote_addr,
                              request->wr.atomic.compare_add);
      break;
    case IBV_WR_ATOMIC_CMP_AND_SWP:
      ibv_wr_atomic_cmp_swp(pair, request->wr.atomic.rkey, request->wr.atomic.remote_addr,
                            request->wr.atomic.compare_add, request->wr.atomic.swap);
      break;
    default: die("no such operation");
  }
}

static int post_extended(struct ibv_qp* plain, const struct ibv_send_wr* request) {
  struct ibv_qp_ex* pair = ibv_qp_to_qp_ex(plain);
  REQUIRE(pair != NULL);
  ibv_wr_start(pair);
  pair->wr_id = request->wr_id;
  pair->wr_flags = request->send_flags;
  name_operation(pair, request);
  if (plain->qp_type == IBV_QPT_UD) {
    ibv_wr_set_ud_addr(pair, request->wr.ud.ah, request->wr.ud.remote_qpn,
                       request->wr.ud.remote_qkey);
  }
  ibv_wr_set_sge_list(pair, request->num_sge, request->sg_list);
  return ibv_wr_complete(pair);
}

void post(const struct end* end, struct ibv_send_wr request, void* bytes, uint32_t size) {
  struct ibv_sge buffer = {(uintptr_t)bytes, size, end->region->lkey};
  request.wr_id = request.opcode;
  request.sg_list = &buffer;
  request.num_sge = 1;
  request.send_flags = IBV_SEND_SIGNALED;
  struct ibv_send_wr* bad = NULL;
  errno =
      end->extended ? post_extended(end->pair, &request) : ibv_post_send(end->pair, &request, &bad);
  REQUIRE(errno == 0);
}

static int poll_extended(struct ibv_cq_ex* queue, struct ibv_wc* completion) {
  struct ibv_poll_cq_attr none = {0};
  errno = ibv_start_poll(queue, &none);
  if (errno != 0) {
    return errno == ENOENT ? 0 : -1;
  }
  *completion = (struct ibv_wc){.wr_id = queue->wr_id,
                                .status = queue->status,
                                .opcode = ibv_wc_read_opcode(queue),
                                .byte_len = ibv_wc_read_byte_len(queue),
                                .imm_data = ibv_wc_read_imm_data(queue),
                                .qp_num = ibv_wc_read_qp_num(queue),
                                .src_qp = ibv_wc_read_src_qp(queue),
                                .wc_flags = ibv_wc_read_wc_flags(queue)};
  ibv_end_poll(queue);
  return 1;
}

struct ibv_wc take(const struct end* end, struct ibv_cq* queue) {
  for (;;) {
    struct ibv_wc completion = {0};
    const int count = end->extended ? poll_extended((struct ibv_cq_ex*)queue, &completion)
                                    : ibv_poll_cq(queue, 1, &completion);
    REQUIRE(count >= 0);
    if (count != 0) {
      return completion;
    }
    void* context = NULL;
    REQUIRE(ibv_get_cq_event(queue->channel, &queue, &context) == 0);
    ibv_ack_cq_events(queue, 1);
    REQUIRE((errno = ibv_req_notify_cq(queue, 0)) == 0);
  }
}
