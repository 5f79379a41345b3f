// The parts of CmId for RDMA_PS_UDP, where rdma_connect only asks for the peer's QPN and Q_Key.
#include <algorithm>

#include "core/cm/request_limit.hpp"
#include "verbs/cm/id.hpp"
#include "verbs/ibv/gid_table.hpp"

namespace ndverbs::verbs {
namespace {

template <std::size_t Size>
void copy_private_data(core::Bytes data, std::array<std::uint8_t, Size>& to) {
  if (data.size() > Size)
    fail(EINVAL, "{} bytes of private data are too many; RDMA_PS_UDP takes {}", data.size(), Size);
  std::ranges::copy(data, to.begin());
}

core::PeerParams peer_params_with(core::Bytes data) noexcept {
  core::PeerParams params{.length = data.size()};
  std::ranges::copy(data, params.bytes.begin());
  return params;
}

}  // namespace

void CmId::open_datagram_port(const os::SocketAddress& address) {
  datagram_port_.emplace(
      address,
      DatagramPort::Handlers{[this](const spi::SidrRequest& request) { on_sidr_request(request); },
                             [this](const spi::SidrReply* reply) { on_sidr_reply(reply); }});
}

void CmId::resolve_service(core::Bytes data) {
  spi::SidrRequest request{address_of(&route.addr.src_addr), destination_};
  copy_private_data(data, request.data);
  reply_vector_ = address_vector();
  core::check(datagram_port_->nd().Resolve(request), "resolve a datagram service");
}

void CmId::answer_service(std::uint8_t status, std::uint32_t qpn, core::Bytes data) {
  spi::SidrReply reply{status, qpn, RDMA_UDP_QKEY};
  copy_private_data(data, reply.data);
  if (!datagram_port_) open_datagram_port({});
  datagram_port_->nd().Reply(sidr_request_, reply);
  stage_ = Stage::kUsed;
}

void CmId::on_sidr_request(const spi::SidrRequest& request) {
  if (!core::has_room_for_request(unread_requests_)) return;
  CmEventChannel::Items one(1);
  one.front().set_peer_params(peer_params_with(request.data));
  one.front().sidr_request = request;
  put_request(one);
}

void CmId::on_sidr_reply(const spi::SidrReply* reply) noexcept {
  if (reply == nullptr) {
    post(RDMA_CM_EVENT_UNREACHABLE, -ETIMEDOUT);
    return;
  }
  const bool is_found = reply->status == spi::SidrReply::kSuccess;
  const os::Guard guard(event_mutex);
  CmEvent& next = prepare_event(is_found ? RDMA_CM_EVENT_ESTABLISHED : RDMA_CM_EVENT_UNREACHABLE,
                                reply->status, peer_params_with(reply->data));
  next.param.ud.ah_attr = reply_vector_;
  next.param.ud.qp_num = reply->qpn;
  next.param.ud.qkey = reply->qkey;
  event_channel_->put_first_of(spare_events_);
}

}  // namespace ndverbs::verbs
