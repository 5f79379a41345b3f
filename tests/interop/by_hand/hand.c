#include "hand.h"

#include <arpa/inet.h>
#include <errno.h>
#include <string.h>

enum { kPort = 1, kReads = 4 };

/* What each end tells the other. Both are little-endian. */
struct card {
  union ibv_gid gid;
  uint32_t number;
  uint32_t first_psn;
};

void establish_link(const struct link* link) {
  if (is_server(link)) {
    accept_client(link, (struct window){0});
  } else {
    connect_to_server(link);
  }
}

void end_link(struct link* link) {
  meet(link);
  REQUIRE(is_server(link) || rdma_disconnect(link->id) == 0);
  rdma_ack_cm_event(await_event(link, RDMA_CM_EVENT_DISCONNECTED));
  REQUIRE(!is_server(link) || rdma_disconnect(link->id) == 0);
  close_link(link);
}

void exchange(const struct link* link, void* bytes, size_t size) {
  struct {
    char out[64];
    char in[64];
  } messages;
  REQUIRE(size <= sizeof messages.out);
  memcpy(messages.out, bytes, size);
  struct ibv_mr* region =
      ibv_reg_mr(link->domain, &messages, sizeof messages, IBV_ACCESS_LOCAL_WRITE);
  REQUIRE(region != NULL);

  struct ibv_sge in = {(uintptr_t)messages.in, size, region->lkey};
  struct ibv_recv_wr receive = {.sg_list = &in, .num_sge = 1};
  struct ibv_recv_wr* bad_receive = NULL;
  REQUIRE((errno = ibv_post_recv(link->id->qp, &receive, &bad_receive)) == 0);
  /* The server speaks first, so the client's last act is a Send that the server has confirmed. */
  if (!is_server(link)) {
    await_completion(link->receives);
  }
  struct ibv_sge out = {(uintptr_t)messages.out, size, region->lkey};
  struct ibv_send_wr send = {
      .sg_list = &out, .num_sge = 1, .opcode = IBV_WR_SEND, .send_flags = IBV_SEND_SIGNALED};
  struct ibv_send_wr* bad_send = NULL;
  REQUIRE((errno = ibv_post_send(link->id->qp, &send, &bad_send)) == 0);
  await_completion(link->sends);
  if (is_server(link)) {
    await_completion(link->receives);
  }

  memcpy(bytes, messages.in, size);
  REQUIRE((errno = ibv_dereg_mr(region)) == 0);
}

void meet(const struct link* link) {
  char byte = 0;
  exchange(link, &byte, sizeof byte);
}

/* The GID of the link's own IPv4 address. */
static struct ibv_gid_entry own_gid(const struct link* link) {
  const struct sockaddr_in* local = (const struct sockaddr_in*)rdma_get_local_addr(link->id);
  for (uint32_t index = 0;; ++index) {
    struct ibv_gid_entry entry;
    REQUIRE((errno = ibv_query_gid_ex(link->id->verbs, kPort, index, &entry, 0)) == 0);
    struct in6_addr address;
    memcpy(&address, &entry.gid, sizeof address);
    if (entry.gid_type == IBV_GID_TYPE_ROCE_V2 && address.s6_addr32[2] == htonl(0xFFFF) &&
        address.s6_addr32[3] == local->sin_addr.s_addr) {
      return entry;
    }
  }
}

/* The attributes that each change of state needs, besides IBV_QP_STATE. */
static int mask_for(enum ibv_qp_type type, enum ibv_qp_state state) {
  const bool datagrams = type == IBV_QPT_UD;
  const bool reliable = type == IBV_QPT_RC;
  if (state == IBV_QPS_INIT) {
    return IBV_QP_PKEY_INDEX | IBV_QP_PORT | (datagrams ? IBV_QP_QKEY : IBV_QP_ACCESS_FLAGS);
  }
  if (state == IBV_QPS_RTR) {
    return (datagrams ? 0 : IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN) |
           (reliable ? IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER : 0);
  }
  const int retries = IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY;
  return IBV_QP_SQ_PSN | (reliable ? retries | IBV_QP_MAX_QP_RD_ATOMIC : 0);
}

struct remote connect_by_hand(const struct link* link, struct ibv_qp* pair) {
  const struct ibv_gid_entry own = own_gid(link);
  /* The sequence numbers differ, and soon wrap. */
  const uint32_t first_psn = is_server(link) ? 0xFFFFFD : 0xFFFFF0;
  struct card card = {own.gid, pair->qp_num, first_psn};
  exchange(link, &card, sizeof card);

  struct ibv_qp_attr change = {
      .port_num = kPort,
      .qkey = kQKey,
      .qp_access_flags = pair->qp_type == IBV_QPT_RC ? kRemoteAccess : IBV_ACCESS_REMOTE_WRITE,
      .ah_attr = {.grh = {.dgid = card.gid, .sgid_index = own.gid_index, .hop_limit = 1},
                  .is_global = 1,
                  .port_num = kPort},
      .path_mtu = IBV_MTU_1024,
      .dest_qp_num = card.number,
      .rq_psn = card.first_psn,
      .sq_psn = first_psn,
      .max_dest_rd_atomic = kReads,
      .max_rd_atomic = kReads,
      .min_rnr_timer = 12,
      .timeout = 18, /* A second, since a peer may be emulated on a busy machine. */
      .retry_cnt = 7,
      .rnr_retry = 7,
  };
  for (change.qp_state = IBV_QPS_INIT; change.qp_state <= IBV_QPS_RTS; ++change.qp_state) {
    const int mask = IBV_QP_STATE | mask_for(pair->qp_type, change.qp_state);
    REQUIRE((errno = ibv_modify_qp(pair, &change, mask)) == 0);
  }
  meet(link);
  return (struct remote){change.ah_attr, card.number};
}
