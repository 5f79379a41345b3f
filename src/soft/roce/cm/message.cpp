#include "soft/roce/cm/message.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace ndverbs::soft::roce::cm {
namespace {

// Base version 1, class 7 in version 2, method Send.
constexpr std::uint32_t kMadPreamble = 0x01070203;
constexpr std::size_t kTransactionAt = 8;
constexpr std::size_t kAttributeIdAt = 16;
constexpr std::size_t kBodyAt = 24;

// Offsets in the body, which begins with the sender's id and, except in a REQ, the receiver's.
constexpr std::size_t kReceiverIdAt = 4;
constexpr std::size_t kSubjectAt = 8;
constexpr std::size_t kServiceTimeoutAt = 9;
constexpr std::size_t kDreqQpnAt = 8;

namespace req_at {
constexpr std::size_t kService = 8, kGuid = 16, kQpnAndResources = 32, kDepth = 39,
                      kTimeoutAndTransport = 43, kPsnAndRetries = 44, kPartition = 48,
                      kMtuAndRnr = 50, kCmRetries = 51, kLids = 52, kSenderGid = 56,
                      kReceiverGid = 72, kTrafficClass = 92, kHopLimit = 93, kAckTimeout = 95;
constexpr std::size_t kIpHeader = 140, kData = 176;
}  // namespace req_at

namespace rep_at {
constexpr std::size_t kQpn = 12, kPsn = 20, kResources = 24, kDepth = 25, kAckDelay = 26, kRnr = 27,
                      kGuid = 28, kData = 36;
}  // namespace rep_at

namespace rej_at {
constexpr std::size_t kDetailLength = 9, kReason = 10, kDetail = 12, kData = 84;
}  // namespace rej_at

namespace sidr_at {
constexpr std::size_t kPartition = 4, kRequestService = 8, kIpHeader = 16, kRequestData = 52;
constexpr std::size_t kStatus = 4, kQpn = 8, kReplyService = 12, kQkey = 20, kReplyData = 96;
}  // namespace sidr_at

// Offsets in rdma_cm's IP header, which takes the start of a request's private data.
namespace ip_at {
constexpr std::size_t kSourcePort = 2, kSource = 4, kDestination = 20;
}  // namespace ip_at

constexpr std::size_t kBodyBytes = kMadBytes - kBodyAt;
static_assert(kBodyBytes - req_at::kData == kRequestDataBytes &&
              kBodyBytes - rep_at::kData == kReplyDataBytes &&
              kBodyBytes - rej_at::kData == kRejectDataBytes);

constexpr std::uint64_t kTcpPortSpace = 0x0106;
constexpr std::uint64_t kUdpPortSpace = 0x0111;
// With these in our REQ, the peer repeats a lost REP after about a second, up to 15 times.
constexpr unsigned kResponseExponent = 18;
constexpr unsigned kCmRetryCount = 15;

// The first 16 bits of the IP header: its own version, 0, and IP's.
std::uint16_t ip_versions(int family) { return family == AF_INET ? 0x40 : 0x60; }

void put_octet(std::byte* to, unsigned value) { *to = static_cast<std::byte>(value); }
std::uint8_t get_octet(const std::byte* from) { return std::to_integer<std::uint8_t>(*from); }

// Writes a field of 16 bytes, of which an IPv4 address takes the last four.
void put_host(std::byte* to, const os::SocketAddress& address) {
  const auto host = std::as_bytes(address.host_bytes());
  std::ranges::copy(host, to + 16 - host.size());
}

void put_gid(std::byte* to, const os::SocketAddress& address) {
  store_big<std::uint16_t>(to + 10, 0xFFFF);  // Marks IPv4. IPv6 writes over it.
  put_host(to, address);
}

void put_data(std::byte* body, std::size_t offset, ConstBytes data) {
  std::ranges::copy(data.first(std::min(data.size(), kBodyBytes - offset)), body + offset);
}

void put_ip_header(std::byte* to, const Path& path) {
  store_big(to, ip_versions(path.local.family()));
  store_big(to + ip_at::kSourcePort, path.local.port());
  put_host(to + ip_at::kSource, path.local);
  put_host(to + ip_at::kDestination, path.peer);
}

// Reads a request's two ports. False unless it is for `port_space`, in the packet's own family.
bool get_ports(const std::byte* service_id, const std::byte* ip_header, std::uint64_t port_space,
               int family, Message& message) {
  const auto service = load_big<std::uint64_t>(service_id);
  message.receiver_id = 0;
  message.service_port = static_cast<std::uint16_t>(service);
  message.source_port = load_big<std::uint16_t>(ip_header + ip_at::kSourcePort);
  return service >> 16U == port_space &&
         (load_big<std::uint16_t>(ip_header) & 0xFFF0U) == ip_versions(family);
}

void encode_req(std::byte* body, const Message& message, const Path& path) {
  using namespace req_at;
  const CmParams& ours = message.params;
  store_big<std::uint64_t>(body + kService, kTcpPortSpace << 16U | path.peer.port());
  store_big(body + kGuid, message.guid);
  store_big<std::uint32_t>(body + kQpnAndResources, ours.qpn << 8U | ours.responder_resources);
  put_octet(body + kDepth, ours.initiator_depth);
  put_octet(body + kTimeoutAndTransport, kResponseExponent << 3U);  // Transport 0 is reliable.
  store_big<std::uint32_t>(body + kPsnAndRetries, ours.first_psn << 8U | kResponseExponent << 3U |
                                                      (ours.retry_count & 7U));
  store_big<std::uint16_t>(body + kPartition, 0xFFFF);
  const auto mtu_code = static_cast<unsigned>(std::countr_zero(ours.mtu) - 7);
  put_octet(body + kMtuAndRnr, mtu_code << 4U | (ours.rnr_retry_count & 7U));
  put_octet(body + kCmRetries, kCmRetryCount << 4U);
  store_big<std::uint32_t>(body + kLids, 0xFFFFFFFF);  // Both permissive: RoCE has none.
  put_gid(body + kSenderGid, path.local);
  put_gid(body + kReceiverGid, path.peer);
  put_octet(body + kTrafficClass, ours.traffic_class);
  put_octet(body + kHopLimit, 64);
  put_octet(body + kAckTimeout, ours.ack_timeout << 3U);
  put_ip_header(body + kIpHeader, path);
}

void decode_req(const std::byte* body, int family, Message& message) {
  using namespace req_at;
  CmParams& peers = message.params;
  const unsigned mtu_code = get_octet(body + kMtuAndRnr) >> 4U;
  message.guid = load_big<std::uint64_t>(body + kGuid);
  peers.qpn = load_big<std::uint32_t>(body + kQpnAndResources) >> 8U;
  peers.responder_resources = get_octet(body + kQpnAndResources + 3);
  peers.initiator_depth = get_octet(body + kDepth);
  peers.first_psn = load_big<std::uint32_t>(body + kPsnAndRetries) >> 8U;
  peers.retry_count = get_octet(body + kPsnAndRetries + 3) & 7U;
  peers.rnr_retry_count = get_octet(body + kMtuAndRnr) & 7U;
  peers.ack_timeout = get_octet(body + kAckTimeout) >> 3U;
  peers.traffic_class = get_octet(body + kTrafficClass);
  peers.mtu = 128U << mtu_code;
  peers.private_data.assign(body + kData, body + kBodyBytes);

  if (!get_ports(body + kService, body + kIpHeader, kTcpPortSpace, family, message)) {
    message.reason = Reason::kUnknownService;
  } else if ((get_octet(body + kTimeoutAndTransport) & 6U) != 0) {
    message.reason = Reason::kBadTransport;
  } else if (mtu_code < 1 || mtu_code > 5) {
    message.reason = Reason::kBadMtu;
  }
}

void encode_rep(std::byte* body, const Message& message) {
  using namespace rep_at;
  const CmParams& ours = message.params;
  store_big<std::uint32_t>(body + kQpn, ours.qpn << 8U);
  store_big<std::uint32_t>(body + kPsn, ours.first_psn << 8U);
  put_octet(body + kResources, ours.responder_resources);
  put_octet(body + kDepth, ours.initiator_depth);
  put_octet(body + kAckDelay, ours.ack_timeout << 3U);
  put_octet(body + kRnr, ours.rnr_retry_count << 5U);
  store_big(body + kGuid, message.guid);
}

void decode_rep(const std::byte* body, Message& message) {
  using namespace rep_at;
  CmParams& peers = message.params;
  peers.qpn = load_big<std::uint32_t>(body + kQpn) >> 8U;
  peers.first_psn = load_big<std::uint32_t>(body + kPsn) >> 8U;
  peers.responder_resources = get_octet(body + kResources);
  peers.initiator_depth = get_octet(body + kDepth);
  peers.rnr_retry_count = get_octet(body + kRnr) >> 5U;
  peers.private_data.assign(body + kData, body + kBodyBytes);
  message.guid = load_big<std::uint64_t>(body + kGuid);
}

void encode_rej(std::byte* body, const Message& message) {
  put_octet(body + kSubjectAt, static_cast<unsigned>(message.subject) << 6U);
  store_big(body + rej_at::kReason, static_cast<std::uint16_t>(message.reason));
  // The sender may not know the receiver's id, so it says who it is.
  if (message.reason == Reason::kTimeout) {
    put_octet(body + rej_at::kDetailLength, sizeof message.guid << 1U);
    store_big(body + rej_at::kDetail, message.guid);
  }
}

void decode_rej(const std::byte* body, Message& message) {
  message.subject = static_cast<Subject>(get_octet(body + kSubjectAt) >> 6U);
  message.reason = static_cast<Reason>(load_big<std::uint16_t>(body + rej_at::kReason));
  message.guid = load_big<std::uint64_t>(body + rej_at::kDetail);
  message.params.private_data.assign(body + rej_at::kData, body + kBodyBytes);
}

void encode_sidr_req(std::byte* body, const Path& path) {
  store_big<std::uint16_t>(body + sidr_at::kPartition, 0xFFFF);
  store_big<std::uint64_t>(body + sidr_at::kRequestService,
                           kUdpPortSpace << 16U | path.peer.port());
  put_ip_header(body + sidr_at::kIpHeader, path);
}

void decode_sidr_req(const std::byte* body, int family, Message& message) {
  using namespace sidr_at;
  if (!get_ports(body + kRequestService, body + kIpHeader, kUdpPortSpace, family, message))
    message.reason = Reason::kUnknownService;
  message.params.private_data.assign(body + kRequestData, body + kBodyBytes);
}

// A SIDR_REP begins with the receiver's id, and has none of the sender's.
void encode_sidr_rep(std::byte* body, const Message& message) {
  using namespace sidr_at;
  store_big(body, message.receiver_id);
  store_big<std::uint32_t>(body + kStatus, std::uint32_t{message.sidr_status} << 24U);
  store_big<std::uint32_t>(body + kQpn, message.params.qpn << 8U);
  store_big<std::uint64_t>(body + kReplyService, kUdpPortSpace << 16U | message.service_port);
  store_big(body + kQkey, message.qkey);
}

void decode_sidr_rep(const std::byte* body, Message& message) {
  using namespace sidr_at;
  message.receiver_id = std::exchange(message.sender_id, 0);
  message.sidr_status = get_octet(body + kStatus);
  message.params.qpn = load_big<std::uint32_t>(body + kQpn) >> 8U;
  message.qkey = load_big<std::uint32_t>(body + kQkey);
  message.params.private_data.assign(body + kReplyData, body + kBodyBytes);
}

}  // namespace

bool is_sidr(Mad mad) noexcept {
  const auto kind = static_cast<Kind>(load_big<std::uint16_t>(mad.data() + kAttributeIdAt));
  return kind == Kind::kSidrReq || kind == Kind::kSidrRep;
}

Datagram encode(const Message& message, ConstBytes private_data, const Path& path) noexcept {
  Datagram mad{};
  std::byte* const body = mad.data() + kBodyAt;
  store_big(mad.data(), kMadPreamble);
  store_big(mad.data() + kTransactionAt, message.transaction);
  store_big(mad.data() + kAttributeIdAt, static_cast<std::uint16_t>(message.kind));
  store_big(body, message.sender_id);
  store_big(body + kReceiverIdAt, message.receiver_id);
  switch (message.kind) {
    case Kind::kReq:
      encode_req(body, message, path);
      put_data(body, req_at::kData, private_data);
      break;
    case Kind::kRep:
      encode_rep(body, message);
      put_data(body, rep_at::kData, private_data);
      break;
    case Kind::kRej:
      encode_rej(body, message);
      put_data(body, rej_at::kData, private_data);
      break;
    case Kind::kMra:
      put_octet(body + kSubjectAt, static_cast<unsigned>(message.subject) << 6U);
      put_octet(body + kServiceTimeoutAt, message.service_timeout << 3U);
      break;
    case Kind::kDreq: store_big<std::uint32_t>(body + kDreqQpnAt, message.params.qpn << 8U); break;
    case Kind::kSidrReq:
      encode_sidr_req(body, path);
      put_data(body, sidr_at::kRequestData, private_data);
      break;
    case Kind::kSidrRep:
      encode_sidr_rep(body, message);
      put_data(body, sidr_at::kReplyData, private_data);
      break;
    case Kind::kRtu:
    case Kind::kDrep: break;
  }
  return mad;
}

std::optional<Message> decode(Mad mad, int family) {
  if (load_big<std::uint32_t>(mad.data()) != kMadPreamble) return std::nullopt;
  const std::byte* const body = mad.data() + kBodyAt;
  Message message{.kind = static_cast<Kind>(load_big<std::uint16_t>(mad.data() + kAttributeIdAt)),
                  .transaction = load_big<std::uint64_t>(mad.data() + kTransactionAt),
                  .sender_id = load_big<std::uint32_t>(body),
                  .receiver_id = load_big<std::uint32_t>(body + kReceiverIdAt)};
  switch (message.kind) {
    case Kind::kReq: decode_req(body, family, message); return message;
    case Kind::kRep: decode_rep(body, message); return message;
    case Kind::kRej: decode_rej(body, message); return message;
    case Kind::kMra:
      message.service_timeout = get_octet(body + kServiceTimeoutAt) >> 3U;
      return message;
    case Kind::kDreq:
      message.params.qpn = load_big<std::uint32_t>(body + kDreqQpnAt) >> 8U;
      return message;
    case Kind::kSidrReq: decode_sidr_req(body, family, message); return message;
    case Kind::kSidrRep: decode_sidr_rep(body, message); return message;
    case Kind::kRtu:
    case Kind::kDrep: return message;
  }
  return std::nullopt;
}

}  // namespace ndverbs::soft::roce::cm
