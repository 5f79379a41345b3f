#include "soft/roce/udp/by_hand.hpp"

#include "soft/roce/timeouts.hpp"
#include "soft/roce/ud/datagrams.hpp"
#include "soft/roce/udp/transport.hpp"

namespace ndverbs::soft::roce {
namespace {

// The usual attributes allow half a second, which is too little for a peer that is software too.
Duration timeout_of(const spi::SendAttributes& attributes) {
  constexpr Duration kShortest = std::chrono::seconds(3);
  constexpr Duration kEndless = std::chrono::years(10);
  if (attributes.ack_timeout == 0) return kEndless;
  return std::max(kShortest,
                  (attributes.retry_count + 1) * timeout_of_exponent(attributes.ack_timeout));
}

bool grants(const spi::AccessAttributes& access, ULONG right) {
  return (access.rights & right) == right;
}

}  // namespace

ByHand::ByHand(UdpTransport& transport, UdpQueuePair& queue_pair, WorkQueues& queues)
    : transport_(transport),
      queue_pair_(queue_pair),
      queues_(queues),
      pace_timer_(transport.stack().reactor(), [this] { transmit(); }) {}

ByHand::~ByHand() {
  if (service_) queues_.abort(spi::kCanceled);
}

HRESULT ByHand::open_address(const os::SocketAddress& local) {
  UdpEndpoint* endpoint = nullptr;
  return transport_.open_endpoint(local, endpoint);
}

HRESULT ByHand::start_receiving(spi::Service service, const spi::ReceiveAttributes& attributes) {
  if (queues_.state() != WorkQueues::State::kIdle) return spi::kConnectionActive;
  if (service != spi::Service::kUd) {
    if (attributes.mtu < 256 || attributes.mtu > kLargestMtu) return spi::kInvalidParameter;
    if (const HRESULT failure = transport_.open_endpoint(attributes.path.source, endpoint_))
      return failure;
  }
  target_.path = attributes.path;
  if (service == spi::Service::kRc) {
    queue_pair_.open(*endpoint_, attributes.path.destination.with_port(kUdpPort),
                     {.peer_qpn = attributes.peer_qpn,
                      .peer_first_psn = attributes.psn,
                      .mtu = attributes.mtu,
                      .traffic_class = attributes.path.traffic_class,
                      .is_by_hand = true});
    queue_pair_.observe(*this);
  } else {
    if (service == spi::Service::kUc) uc_.emplace(queues_, attributes);
    queues_.open(*this);
  }
  service_ = service;
  is_sending_ = false;
  set_access(access_);
  return spi::kSuccess;
}

HRESULT ByHand::start_sending(const spi::SendAttributes& attributes) {
  if (!service_ || std::exchange(is_sending_, true)) return spi::kConnectionInvalid;
  datagram_psn_ = attributes.psn;
  if (uc_) uc_->start_sending(attributes.psn);
  if (service_ != spi::Service::kRc) return spi::kSuccess;
  queue_pair_.rc().requester().configure(attributes.psn,
                                         std::min(attributes.ord, kMaxReadsInFlight),
                                         attributes.rnr_retry, timeout_of(attributes));
  queue_pair_.start_sending();
  return spi::kSuccess;
}

void ByHand::set_access(const spi::AccessAttributes& access) {
  access_ = access;
  if (uc_) uc_->allow_writes(grants(access, spi::kMrRemoteWrite));
  if (service_ != spi::Service::kRc) return;
  queue_pair_.rc().responder().configure(
      (grants(access, spi::kMrRemoteRead) ? kRemoteRead : 0) |
          (grants(access, spi::kMrRemoteWrite) ? kRemoteWrite : 0) |
          (grants(access, spi::kMrRemoteAtomic) ? kRemoteAtomic : 0),
      access.min_rnr_timer);
}

// A datagram leaves before its post returns, so its target need not be queued.
HRESULT ByHand::post_datagram(const SendRequest& request, std::span<const spi::Sge> buffers,
                              const spi::DatagramTarget& target) {
  if (service_ == spi::Service::kUd) {
    UdpEndpoint* source = nullptr;
    if (const HRESULT failure = transport_.open_endpoint(target.path.source, source))
      return failure;
    if (total_length(buffers) > source->mtu()) return spi::kBufferOverflow;
    endpoint_ = source;
    // A Q_Key with its top bit set stands for the queue pair's own.
    constexpr std::uint32_t kUsesOwnQkey = 0x80000000;
    target_ = target;
    if ((target.qkey & kUsesOwnQkey) != 0) target_.qkey = access_.qkey;
  } else if (queues_.state() != WorkQueues::State::kClosed) {
    return spi::kConnectionInvalid;
  }
  const HRESULT status = queues_.post_send(request, buffers);
  endpoint_ = nullptr;
  return status;
}

void ByHand::transmit() {
  if (!is_sending_ || endpoint_ == nullptr) {
    // On a UD queue pair this is a plain Send, which has no target.
    if (queues_.sends().size() != 0) abort(spi::kInvalidDeviceRequest);
    return;
  }
  PacketBatch& batch = transport_.batch();
  const spi::Path& path = target_.path;
  bool has_failed = false;
  do {
    batch.start(
        endpoint_->pseudo_header_to(path.destination, path.traffic_class, queue_pair_.number()),
        endpoint_->framing());
    if (uc_) {
      uc_->fill(batch, Clock::now());
      has_failed = uc_->has_failed();
    } else {
      has_failed =
          !send_datagram(queues_.sends(),
                         {target_.qpn, target_.qkey, queue_pair_.number(), datagram_psn_++}, batch);
    }
    endpoint_->send(path.destination, batch);
  } while (!has_failed && batch.full());
  if (has_failed) {
    abort(spi::kConnectionAborted);
  } else if (uc_) {
    pace_timer_.set(uc_->deadline());
  }
}

bool ByHand::receive(const UdpEndpoint& endpoint, const os::SocketAddress& from,
                     const Packet& packet) {
  if (service_ != packet.header.service) return false;
  if (!uc_) {
    if (packet.header.key != access_.qkey) return false;
    receive_datagram(queues_.placer(), packet, from, endpoint.address());
    return true;
  }
  if (endpoint_ != &endpoint || !target_.path.destination.same_host(from)) return false;
  uc_->receive(packet);
  if (uc_->has_failed()) abort(spi::kConnectionAborted);
  return true;
}

void ByHand::abort(HRESULT /*cause*/) {
  pace_timer_.set(kNever);
  service_.reset();
  uc_.reset();
  queues_.close(false);
}

}  // namespace ndverbs::soft::roce
