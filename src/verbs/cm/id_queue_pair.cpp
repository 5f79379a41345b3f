// The parts of CmId that tie it to a queue pair: its own, or one that the program manages.
#include "verbs/cm/id.hpp"
#include "verbs/ibv/gid_table.hpp"
#include "verbs/ibv/transitions.hpp"

namespace ndverbs::verbs {

void CmId::attach(QueuePair& pair) {
  if (pair.qp_type != qp_type)
    fail(EINVAL, "RDMA_PS_TCP needs IBV_QPT_RC, and RDMA_PS_UDP needs IBV_QPT_UD");
  if (has_datagrams()) {
    for (const ibv_qp_state next : {IBV_QPS_INIT, IBV_QPS_RTR, IBV_QPS_RTS}) {
      ibv_qp_attr attributes{.qp_state = next};
      const int mask = init_attributes(attributes);
      pair.modify(attributes, mask);
    }
  } else {
    pair.state = IBV_QPS_INIT;
  }
  qp = observed_ = &pair;
  pd = pair.pd;
  pair.id = this;
}

// uDAPL makes a queue pair on one id, and moves it to a request's id by writing to both ids' `qp`.
void CmId::adopt(QueuePair& pair) {
  if (pair.context != verbs) fail(EINVAL, "id->qp must be of the id's own context, id->verbs");
  pair.connection().require_idle();
  if (pair.id != nullptr) pair.id->detach();
  attach(pair);
}

// On Linux the program would move this queue pair through its states. Here the adapter does, and
// the program's changes only set the state that ibv_query_qp reports.
void CmId::adopt_number(std::uint32_t qpn) {
  const auto& known = ours<Context>(verbs).owner().queue_pairs;
  const auto found = known.find(qpn);
  if (found == known.end())
    fail(EINVAL, "the id has no queue pair, and qp_num {} is not one of its device's", qpn);
  QueuePair& pair = *found->second;
  if (pair.qp_type != IBV_QPT_RC || pair.is_by_hand() || pair.id != nullptr)
    fail(EINVAL, "qp_num {} must be an RC queue pair that is not connected yet", qpn);
  pair.connection().require_idle();
  observed_ = &pair;
  pair.id = this;
  pair.is_moved_by_program = has_program_queue_pair_ = true;
}

core::Connection& CmId::connection(const char* call, const rdma_conn_param* params) {
  if (observed_ == nullptr && qp != nullptr) adopt(ours<QueuePair>(qp));
  if (observed_ == nullptr && params != nullptr && params->qp_num != 0)
    adopt_number(params->qp_num);
  if (observed_ == nullptr) fail(EINVAL, "{} needs rdma_create_qp first, or a qp_num", call);
  if (!timewait_ && !group_->adapter()->traits().may_be_iwarp()) {
    timewait_.emplace([this] { post(RDMA_CM_EVENT_TIMEWAIT_EXIT, 0); });
  }
  return observed_->connection();
}

ibv_ah_attr CmId::address_vector() const {
  return address_vector_of(ours<Context>(verbs), {address_of(&route.addr.src_addr), destination_,
                                                  path_options.traffic_class.value_or(0)});
}

int CmId::init_attributes(ibv_qp_attr& attributes) const {
  if (verbs == nullptr) fail(EINVAL, "the id has no device yet: resolve or bind an address first");
  const ibv_qp_state next = attributes.qp_state;
  if (next != IBV_QPS_INIT && next != IBV_QPS_RTR && next != IBV_QPS_RTS)
    fail(EINVAL, "qp_state must be IBV_QPS_INIT, IBV_QPS_RTR or IBV_QPS_RTS");
  // The retry attributes are the ones that Linux's rdma_cm gives by default.
  attributes = {.qp_state = next,
                .path_mtu = mtu_of(ours<Context>(verbs).owner()),
                .qkey = RDMA_UDP_QKEY,
                .dest_qp_num = kQpnFromCm,
                .qp_access_flags =
                    IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC,
                .max_rd_atomic = 1,
                .max_dest_rd_atomic = 1,
                .port_num = kPort,
                .timeout = path_options.ack_timeout.value_or(19),
                .retry_cnt = 7,
                .rnr_retry = 7};
  if (next == IBV_QPS_RTR && !has_datagrams()) {
    if (destination_.empty()) fail(EINVAL, "the attributes of RTR need an id that has a peer");
    attributes.ah_attr = address_vector();
  }
  return required_attributes(qp_type, next);
}

// The adapter has answered the REP with its RTU already.
void CmId::establish() const {
  if (!has_program_queue_pair_ || stage_ != Stage::kUsed)
    fail(EINVAL, "rdma_establish needs an id that has connected with only a qp_num");
}

}  // namespace ndverbs::verbs
