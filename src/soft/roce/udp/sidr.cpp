#include "soft/roce/udp/sidr.hpp"

#include <algorithm>

#include "soft/roce/udp/transport.hpp"

namespace ndverbs::soft::roce {
namespace {

// These are Linux's. A listener there takes each repeat of an answered request for a new one.
constexpr Duration kSidrRepeatWait = std::chrono::seconds(4);
constexpr int kSidrSends = 15;
// Further requests are dropped, and their senders repeat them.
constexpr std::size_t kMaxUnansweredSidr = 1024;

template <std::size_t Size>
void copy_data(const cm::Message& from, std::array<std::uint8_t, Size>& to) {
  const std::vector<std::byte>& data = from.params.private_data;
  std::memcpy(to.data(), data.data(), std::min(data.size(), Size));
}

}  // namespace

UdpSidrPort* SidrTable::find(const os::SocketAddress& address) const {
  for (auto [entry, end] = bound_.equal_range(address.port()); entry != end; ++entry) {
    if (overlap(entry->second->address_, address)) return entry->second;
  }
  return nullptr;
}

bool SidrTable::receive(const Path& hosts, Mad mad, Time now) noexcept {
  if (!cm::is_sidr(mad)) return false;
  try {
    const auto message = cm::decode(mad, hosts.peer.family());
    if (!message) return false;
    if (message->kind == cm::Kind::kSidrReq) return take_request(hosts, *message, now);
    const auto found = resolving_.find(message->receiver_id);
    if (found != resolving_.end() && found->second->request_.peer.same_host(hosts.peer)) {
      spi::SidrReply reply{message->sidr_status, message->params.qpn, message->qkey};
      copy_data(*message, reply.data);
      found->second->finish(&reply);
    }
    return true;
  } catch (const std::exception&) {
    return true;  // The message counts as lost, and the request is sent again.
  }
}

bool SidrTable::take_request(const Path& hosts, const cm::Message& message, Time now) {
  spi::SidrRequest request{hosts.local.with_port(message.service_port),
                           hosts.peer.with_port(message.source_port), message.transaction,
                           message.sender_id};
  const UdpSidrPort* const port = find(request.local);
  if (message.reason != cm::Reason::kNone || port == nullptr || !port->is_listening_) return false;
  std::erase_if(unanswered_, [now](const Unanswered& old) { return old.until < now; });
  const bool is_repeat = std::ranges::any_of(unanswered_, [&](const Unanswered& old) {
    return old.id == request.id && old.peer == request.peer;
  });
  if (is_repeat || unanswered_.size() == kMaxUnansweredSidr) return true;
  unanswered_.push_back({request.peer, request.id, now + kSidrSends * kSidrRepeatWait});
  copy_data(message, request.data);
  port->events_.OnRequest(request);
  return true;
}

UdpSidrPort::UdpSidrPort(UdpTransport& transport, spi::SidrEvents& events)
    : transport_(transport),
      table_(transport.sidr_table()),
      events_(events),
      timer_(transport.stack().reactor(), [this] { send_request(); }) {}

UdpSidrPort::~UdpSidrPort() {
  std::erase_if(table_.bound_, [this](const auto& entry) { return entry.second == this; });
  table_.resolving_.erase(request_.id);
}

HRESULT UdpSidrPort::bind(os::SocketAddress& address) {
  if (!address_.empty()) return spi::kAddressAlreadyAssociated;
  if (const HRESULT failure = transport_.open_endpoints(address)) return failure;
  claim_ = transport_.claim_port(PortSpace::kUdp, address, [this](const os::SocketAddress& wanted) {
    return table_.find(wanted) != nullptr;
  });
  if (!claim_) return spi::kSharingViolation;
  table_.bound_.emplace(address.port(), this);
  address_ = address;
  return spi::kSuccess;
}

HRESULT UdpSidrPort::resolve(const spi::SidrRequest& request) {
  if (request_.id != 0) return spi::kConnectionActive;
  if (const HRESULT failure = transport_.open_endpoints(request.local)) return failure;
  std::uint32_t id = 0;
  while (id == 0 || !table_.resolving_.emplace(id, this).second) id = transport_.random_id();
  request_ = request;
  request_.transaction = request_.id = id;
  sends_left_ = kSidrSends;
  send_request();
  return spi::kSuccess;
}

void UdpSidrPort::send_request() {
  if (sends_left_-- == 0) {
    finish(nullptr);
    return;
  }
  timer_.set(Clock::now() + kSidrRepeatWait);
  const Path path{request_.local, request_.peer};
  const cm::Message message{
      .kind = cm::Kind::kSidrReq, .transaction = request_.transaction, .sender_id = request_.id};
  transport_.send(path, cm::encode(message, std::as_bytes(std::span(request_.data)), path));
}

void UdpSidrPort::finish(const spi::SidrReply* reply) {
  timer_.set(kNever);
  table_.resolving_.erase(std::exchange(request_.id, 0));
  events_.OnReply(reply);
}

void UdpSidrPort::reply(const spi::SidrRequest& request, const spi::SidrReply& reply) {
  std::erase_if(table_.unanswered_, [&](const SidrTable::Unanswered& old) {
    return old.id == request.id && old.peer == request.peer;
  });
  if (transport_.open_endpoints(request.local) != spi::kSuccess) return;
  const Path path{request.local, request.peer};
  const cm::Message message{.kind = cm::Kind::kSidrRep,
                            .transaction = request.transaction,
                            .receiver_id = request.id,
                            .params = {.qpn = reply.qpn},
                            .service_port = request.local.port(),
                            .sidr_status = reply.status,
                            .qkey = reply.qkey};
  transport_.send(path, cm::encode(message, std::as_bytes(std::span(reply.data)), path));
}

}  // namespace ndverbs::soft::roce
