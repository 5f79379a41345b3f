#include "verbs/cm/id.hpp"

#include <algorithm>
#include <functional>

#include "core/cm/request_limit.hpp"
#include "core/device/known_addresses.hpp"

namespace ndverbs::verbs {
namespace {

// The delay from DISCONNECTED to TIMEWAIT_EXIT is about as long as on Linux. Programs that exit or
// stop reading at DISCONNECTED count on it.
constexpr std::chrono::seconds kTimewait{1};

// Reason codes of the InfiniBand CM's REJ message.
constexpr int kNoSuchService = 8;
constexpr int kRejectedByProgram = 28;

// Converts an IRD or ORD. RDMA_MAX_RESP_RES and RDMA_MAX_INIT_DEPTH, which are equal, leave the
// number to the library.
ULONG read_limit(std::uint8_t asked, ULONG max, const char* field) {
  if (asked == RDMA_MAX_RESP_RES) return core::ReadLimits::kUnstated;
  if (asked > max) fail(EINVAL, "{} is {}; the adapter allows {}", field, asked, max);
  return asked;
}

core::Bytes private_data_of(const rdma_conn_param* params) noexcept {
  if (params == nullptr || params->private_data == nullptr) return {};
  return {static_cast<const std::uint8_t*>(params->private_data), params->private_data_len};
}

}  // namespace

CmId::CmId(rdma_event_channel* events, void* user_context, rdma_port_space space)
    : rdma_cm_id{},
      own_channel_(events == nullptr ? new CmChannel : nullptr),
      spare_events_(kMaxEvents) {
  if (space != RDMA_PS_TCP && space != RDMA_PS_UDP)
    unsupported("InfiniBand port spaces", "use RDMA_PS_TCP");
  channel = events != nullptr ? events : own_channel_.get();
  event_channel_ = CmChannel::event_channel_of(channel);
  context = user_context;
  ps = space;
  qp_type = has_datagrams() ? IBV_QPT_UD : IBV_QPT_RC;
}

CmId::~CmId() {
  drop_event();
  {
    const os::Guard guard(id_mutex);
    if (has_datagrams() && stage_ == Stage::kRequested) {
      returning_errno([&] { answer_service(spi::SidrReply::kRejected, 0, {}); });
    }
    datagram_port_.reset();
    listener_.reset();
    neighbour_wait_.reset();
    port_.clear();
    if (observed_ != nullptr) {
      const bool moved_away = qp != observed_ && stage_ != Stage::kUsed;
      if (!moved_away && !has_datagrams()) observed_->connection().abandon();
      observed_->id = nullptr;
    }
  }
  timewait_.reset();
  CmEventChannel::Items unread;  // Unread connection requests are rejected outside the lock.
  os::Lock lock(event_mutex);
  unread =
      event_channel_->withdraw([this](const CmEvent& waiting) { return waiting.owner == this; });
  unacked_events.await_all(lock);
}

void CmId::require(Stage stage, const char* call, const char* needed) const {
  if (stage_ != stage) fail(EINVAL, "{} needs an id that {}", call, needed);
}

core::Connection::ConnParams CmId::conn_params_of(const rdma_conn_param* params) const {
  if (params == nullptr) return {};
  const spi::AdapterInfo& info = group_->adapter()->info();
  return {
      private_data_of(params),
      {read_limit(params->responder_resources, info.max_inbound_read_limit, "responder_resources"),
       read_limit(params->initiator_depth, info.max_outbound_read_limit, "initiator_depth")}};
}

void CmId::connect(const rdma_conn_param* params) {
  require(Stage::kRouteResolved, "rdma_connect",
          "has resolved its route, and not connected before");
  if (has_datagrams()) {
    resolve_service(private_data_of(params));
  } else {
    connector_->set_path_options(path_options);
    core::Connection& own = connection("rdma_connect", params);
    // On iWARP, Linux reports ESTABLISHED whoever has made the queue pair.
    awaits_establish_ = has_program_queue_pair_ && !group_->adapter()->traits().may_be_iwarp();
    own.connect(connector_, destination_, conn_params_of(params), *this);
  }
  stage_ = Stage::kUsed;
}

void CmId::accept(const rdma_conn_param* params) {
  require(Stage::kRequested, "rdma_accept", "came with a request that is not answered yet");
  if (has_datagrams()) {
    const std::uint32_t qpn =
        qp != nullptr ? qp->qp_num : core::required(params, "conn_param").qp_num;
    answer_service(spi::SidrReply::kSuccess, qpn, private_data_of(params));
    return;
  }
  connector_->set_path_options(path_options);
  connection("rdma_accept", params).accept(connector_, conn_params_of(params), *this);
  if (!has_program_queue_pair_) observed_->state = IBV_QPS_RTS;
  stage_ = Stage::kUsed;
}

void CmId::reject(core::Bytes data) {
  require(Stage::kRequested, "rdma_reject", "came with a request that is not answered yet");
  if (has_datagrams()) {
    answer_service(spi::SidrReply::kRejected, 0, data);
    return;
  }
  connector_->reject(data);
  connector_.reset();
  stage_ = Stage::kUsed;
}

// As on Linux, the queue pair is flushed even where the call then fails.
bool CmId::disconnect() {
  if (observed_ != nullptr) observed_->modify({.qp_state = IBV_QPS_ERR}, IBV_QP_STATE);
  if (stage_ != Stage::kRequested) require(Stage::kUsed, "rdma_disconnect", "has connected");
  return observed_ != nullptr && observed_->connection().is_disconnecting();
}

void CmId::migrate(rdma_event_channel* events) {
  if (events == nullptr && is_synchronous()) fail(EINVAL, "the id is synchronous already");
  auto own = events == nullptr ? std::make_unique<CmChannel>() : nullptr;
  rdma_event_channel* next = events != nullptr ? events : own.get();
  auto event_channel = CmChannel::event_channel_of(next);
  drop_event();
  os::Lock lock(event_mutex);
  auto unread =
      event_channel_->withdraw([this](const CmEvent& waiting) { return waiting.owner == this; });
  event_channel->put(unread);
  event_channel_.swap(event_channel);
  own_channel_.swap(own);
  channel = next;
  unacked_events.await_all(lock);
}

void CmId::drop_event() noexcept {
  if (event != nullptr) acknowledge(std::exchange(event, nullptr));
}

bool CmId::has_unread_event() const noexcept {
  const os::Guard guard(event_mutex);
  return !event_channel_->empty();
}

void CmId::complete() {
  if (!is_synchronous()) return;
  drop_event();
  event = next_event(channel);
  if (event->event == RDMA_CM_EVENT_REJECTED) throw core::Error(ECONNREFUSED, "");
  // A positive status is that of a SIDR reply.
  if (event->status != 0) throw core::Error(event->status < 0 ? -event->status : ECONNREFUSED, "");
}

void CmId::on_delivery(CmEvent& delivered) {
  if (delivered.event == RDMA_CM_EVENT_ESTABLISHED ||
      delivered.event == RDMA_CM_EVENT_CONNECT_RESPONSE) {
    const os::Guard guard(id_mutex);
    if (observed_ == nullptr || has_datagrams()) return;
    if (!has_program_queue_pair_) observed_->state = IBV_QPS_RTS;
    learn_source(observed_->connection().local_address());
  } else if (delivered.event == RDMA_CM_EVENT_ADDR_RESOLVED ||
             delivered.event == RDMA_CM_EVENT_ADDR_ERROR) {
    const os::Guard guard(id_mutex);
    // Only these statuses come from the neighbour wait. Any other belongs to an earlier
    // rdma_resolve_addr that failed at once.
    const bool from_wait = delivered.status == 0 || delivered.status == -ETIMEDOUT;
    if (stage_ == Stage::kResolvingAddress && from_wait) end_neighbour_wait(delivered.status == 0);
  } else if (delivered.event == RDMA_CM_EVENT_CONNECT_REQUEST) {
    --unread_requests_;
    delivered.id = take_request(delivered);
  }
}

CmId* CmId::take_request(CmEvent& delivered) {
  auto child = std::make_unique<CmId>(is_synchronous() ? nullptr : channel, context, ps);
  if (has_datagrams()) {
    child->sidr_request_ = delivered.sidr_request;
    child->set_device(core::adapter_address_of(delivered.sidr_request.local));
    child->set_addresses(delivered.sidr_request.local, delivered.sidr_request.peer);
  } else {
    child->set_device(*delivered.device);
    child->set_addresses(delivered.request->local(), delivered.request->peer());
    child->connector_ = std::move(delivered.request);
  }
  child->path_options = path_options;
  child->stage_ = Stage::kRequested;
  return child.release();
}

CmEvent& CmId::prepare_event(rdma_cm_event_type type, int status,
                             const core::PeerParams& peer_params) noexcept {
  CmEvent& next = spare_events_.front();
  next.id = next.owner = this;
  next.event = type;
  next.status = status;
  next.set_peer_params(peer_params);
  return next;
}

void CmId::post(rdma_cm_event_type type, int status, const core::PeerParams& peer_params) noexcept {
  const os::Guard guard(event_mutex);
  prepare_event(type, status, peer_params);
  event_channel_->put_first_of(spare_events_);
}

void CmId::on_request(const core::AdapterAddress& found, std::unique_ptr<core::Connector> request) {
  if (!core::has_room_for_request(unread_requests_)) return;
  CmEventChannel::Items one(1);
  one.front().set_peer_params(request->peer_params());
  one.front().device = found;
  one.front().request = std::move(request);
  put_request(one);
}

void CmId::put_request(CmEventChannel::Items& one) noexcept {
  one.front().listen_id = one.front().owner = this;
  one.front().event = RDMA_CM_EVENT_CONNECT_REQUEST;
  ++unread_requests_;
  const os::Guard guard(event_mutex);
  event_channel_->put(one);
}

void CmId::on_connected(const core::PeerParams& reply) noexcept {
  was_established_ = true;
  post(awaits_establish_ ? RDMA_CM_EVENT_CONNECT_RESPONSE : RDMA_CM_EVENT_ESTABLISHED, 0, reply);
}

void CmId::on_failed(HRESULT status, const core::PeerParams& rejection) noexcept {
  observed_->on_ended(status);
  const int number = core::connect_error_number(status);
  if (number != ECONNREFUSED) {
    post(number == ETIMEDOUT ? RDMA_CM_EVENT_UNREACHABLE : RDMA_CM_EVENT_CONNECT_ERROR, -number);
  } else if (group_->adapter()->traits().may_be_iwarp()) {
    post(RDMA_CM_EVENT_REJECTED, -number, rejection);
  } else if (rejection.reject_reason != 0) {
    post(RDMA_CM_EVENT_REJECTED, static_cast<int>(rejection.reject_reason), rejection);
  } else {
    // The adapter does not give the REJ's reason, but only a reject by the peer's program has
    // nonzero private data.
    const bool has_data = std::ranges::any_of(rejection.data(), std::identity{});
    post(RDMA_CM_EVENT_REJECTED, has_data ? kRejectedByProgram : kNoSuchService, rejection);
  }
}

void CmId::on_ended(HRESULT cause) noexcept {
  observed_->on_ended(cause);
  post(cause == spi::kDeviceRemoved ? RDMA_CM_EVENT_DEVICE_REMOVAL : RDMA_CM_EVENT_DISCONNECTED, 0);
  if (timewait_ && was_established_ && cause != spi::kDeviceRemoved) {
    timewait_->set(os::Clock::now() + kTimewait);
  }
}

}  // namespace ndverbs::verbs
