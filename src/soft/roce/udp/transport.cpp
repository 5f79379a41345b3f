#include "soft/roce/udp/transport.hpp"

#include <algorithm>

#include "os/interfaces.hpp"
#include "soft/roce/udp/acceptor.hpp"
#include "soft/roce/udp/by_hand.hpp"

namespace ndverbs::soft::roce {

bool overlap(const os::SocketAddress& one, const os::SocketAddress& other) {
  return one.family() == other.family() &&
         (one.is_wildcard() || other.is_wildcard() || one.same_host(other));
}

UdpTransport::UdpTransport(NetworkStack& stack)
    : stack_(stack),
      manager_(*this, stack.settings().timeout, [this] { return random_id(); }),
      manager_timer_(stack.reactor(),
                     [this] {
                       manager_.on_deadline(Clock::now());
                       manager_timer_.set(manager_.deadline());
                     }),
      silent_hosts_(stack.reactor(), manager_, stack.settings().timeout),
      connections_(stack.reactor()) {}

std::unique_ptr<Acceptor> UdpTransport::create_acceptor(AcceptorEvents& events) {
  return std::make_unique<UdpAcceptor>(*this, events);
}

void UdpTransport::disconnect_all() noexcept {
  exiting_ = true;  // Nobody would disconnect a request that we took from now on.
  connections_.for_each([](CmConnection& connection) { connection.disconnect(); });
}

HRESULT UdpTransport::open_endpoint(const os::SocketAddress& local, UdpEndpoint*& endpoint) {
  endpoint = find_endpoint(local);
  if (endpoint != nullptr) return spi::kSuccess;
  os::LocalAddress found{local};
  // The list must be fresh enough to give the link's present MTU.
  for (const auto& listed : os::recent_local_addresses(local, std::chrono::seconds(1))) {
    if (listed.address.same_host(local)) found.address = listed.address;
    if (listed.address.same_host(local) || (listed.address.is_loopback() && local.is_loopback())) {
      found.mtu = listed.mtu;
    }
  }
  std::list<UdpEndpoint> opened;
  if (const HRESULT failure = opened.emplace_back(*this, found, endpoints_).open()) return failure;
  endpoint = &opened.back();
  endpoints_.splice(endpoints_.end(), opened);
  return spi::kSuccess;
}

HRESULT UdpTransport::open_endpoints(const os::SocketAddress& address) {
  UdpEndpoint* endpoint = nullptr;
  if (!address.is_wildcard()) return open_endpoint(address, endpoint);
  HRESULT status = spi::kInvalidAddress;
  for (const os::LocalAddress& local : os::local_addresses()) {
    if (local.address.family() != address.family()) continue;
    const HRESULT outcome = open_endpoint(local.address, endpoint);
    if (status != spi::kSuccess) status = outcome;
  }
  return status;
}

UdpEndpoint* UdpTransport::find_endpoint(const os::SocketAddress& local) {
  for (UdpEndpoint& endpoint : endpoints_) {
    if (endpoint.address().same_host(local)) return &endpoint;
  }
  return nullptr;
}

// One bit is left clear, since the connection manager counts up from an id that is in use.
std::uint32_t UdpTransport::random_id() {
  return std::uint32_t{processes_.slot()} << 24U | random() >> 9U;
}

// Queue pair numbers are random, so that packets of an earlier connection find no new one.
std::uint32_t UdpTransport::add_queue_pair(UdpQueuePair& queue_pair) {
  constexpr std::size_t kMaxQueuePairs = 64000;  // With the freed ones, less than a slot's QPNs.
  if (queue_pairs_.size() == kMaxQueuePairs) throw std::length_error("no QPN is free");
  while (true) {
    const std::uint32_t qpn = std::uint32_t{processes_.slot()} << 16U | random() >> 16U;
    const bool reserved = std::ranges::count(freed_qpns_, qpn) != 0;
    if (!reserved && queue_pairs_.emplace(qpn, &queue_pair).second) return qpn;
  }
}

void UdpTransport::remove_queue_pair(std::uint32_t qpn) {
  queue_pairs_.erase(qpn);
  freed_qpns_[freed_count_++ % freed_qpns_.size()] = qpn;
}

std::uint16_t UdpTransport::free_port() {
  constexpr std::uint32_t kFirst = 49152;
  constexpr std::uint32_t kCount = 65536 - kFirst;
  const std::uint32_t start = random();
  for (std::uint32_t step = 0; step < kCount; ++step) {
    const auto port = static_cast<std::uint16_t>(kFirst + (start + step) % kCount);
    if (!acceptors_.contains(port)) return port;
  }
  throw std::length_error("no port is free");
}

UdpAcceptor* UdpTransport::find_acceptor(const os::SocketAddress& address) const {
  for (auto [entry, end] = acceptors_.equal_range(address.port()); entry != end; ++entry) {
    if (overlap(entry->second->address(), address)) return entry->second;
  }
  return nullptr;
}

void UdpTransport::add_acceptor(UdpAcceptor& acceptor) {
  acceptors_.emplace(acceptor.address().port(), &acceptor);
}

void UdpTransport::remove_acceptor(const UdpAcceptor& acceptor) {
  const auto [first, end] = acceptors_.equal_range(acceptor.address().port());
  const auto entry =
      std::find_if(first, end, [&](const auto& one) { return one.second == &acceptor; });
  if (entry != end) acceptors_.erase(entry);
}

void UdpTransport::take(UdpEndpoint& endpoint, std::span<os::ReceivedBurst> bursts) noexcept {
  const Time now = Clock::now();
  for (const os::ReceivedBurst& burst : bursts) {
    closed_ports_.on_packet(burst.from, now);
    IcrcPseudoHeader pseudo_header(burst.from, endpoint.address());
    Bytes rest = burst.bytes;
    std::uint16_t place = 0;
    do {
      const Arrival arrival{rest.first(std::min(rest.size(), burst.segment)), burst.from, place++,
                            burst.congestion_experienced};
      rest = rest.subspan(arrival.datagram.size());
      std::optional<Packet> packet = parse_packet(arrival.datagram);
      if (!packet) {
        count(Drop::kMalformed);
      } else if (slot_of_qpn(packet->header.qpn) == processes_.slot() ||
                 !forwarder_.forward(endpoint, arrival, *packet, now)) {
        check_and_route(endpoint, arrival, *packet, pseudo_header, now);
      }
    } while (!rest.empty());
    // A long burst is a good part of a window, and the sender is waiting for its ACK.
    if (place > 1) answer_current();
  }
  answer_current();
  forwarder_.flush(endpoint);
}

// Nothing is forwarded twice.
void UdpTransport::take_forwarded(UdpEndpoint& endpoint,
                                  std::span<os::ReceivedBurst> bursts) noexcept {
  const Time now = Clock::now();
  for (const os::ReceivedBurst& burst : bursts) {
    if (burst.from != endpoint.address()) {
      count(Drop::kWrongAddress);
      continue;
    }
    os::SocketAddress from;
    std::size_t taken = 0;
    for (Bytes rest = burst.bytes; !rest.empty(); ++taken) {
      const auto arrival = unwrap_forwarded(rest, endpoint.address().family(), from);
      std::optional<Packet> packet = arrival ? parse_packet(arrival->datagram) : std::nullopt;
      if (!packet) {
        count(Drop::kMalformed);
        break;
      }
      closed_ports_.on_packet(from, now);
      IcrcPseudoHeader pseudo_header(from, endpoint.address());
      check_and_route(endpoint, *arrival, *packet, pseudo_header, now);
    }
    if (taken > 1) answer_current();
  }
  answer_current();
}

void UdpTransport::check_and_route(UdpEndpoint& endpoint, const Arrival& arrival, Packet& packet,
                                   IcrcPseudoHeader& pseudo_header, Time now) {
  if (!will_be_discarded(packet.header) && !pseudo_header.check(arrival.datagram, arrival.place)) {
    count(Drop::kBadIcrc);
    return;
  }
  packet.congestion_experienced = arrival.congestion_experienced;
  route(endpoint, arrival.from, packet, now);
}

// Packets behind a gap skip the ICRC check: the sooner they are read, the sooner the peer resends.
bool UdpTransport::will_be_discarded(const TransportHeaders& header) const {
  return current_ != nullptr && header.qpn == current_qpn_ && header.service == spi::Service::kRc &&
         current_->discards(header);
}

void UdpTransport::route(UdpEndpoint& endpoint, const os::SocketAddress& from, const Packet& packet,
                         Time now) {
  const std::uint32_t qpn = packet.header.qpn;
  if (current_ == nullptr || qpn != current_qpn_) {
    answer_current();
    const auto found = queue_pairs_.find(qpn);
    if (found != queue_pairs_.end()) std::tie(current_qpn_, current_) = *found;
  }
  if (packet.header.operation == Operation::kMad) {
    const Path hosts{endpoint.address(), from};
    const bool sound = packet.payload.size() == kMadBytes &&
                       (sidr_table_.receive(hosts, Mad(packet.payload), now) ||
                        manager().receive(hosts, Mad(packet.payload), now));
    if (!sound) count(Drop::kMalformed);
    silent_hosts_.on_mad(hosts, now);
  } else if (packet.header.service != spi::Service::kRc) {
    ByHand* const by_hand = current_ != nullptr ? current_->by_hand() : nullptr;
    if (by_hand == nullptr || !by_hand->receive(endpoint, from, packet))
      count(Drop::kUnknownQueuePair);
  } else if (current_ == nullptr || !current_->is_open()) {
    count(Drop::kUnknownQueuePair);
  } else if (!current_->is_between(endpoint, from)) {
    count(Drop::kWrongAddress);
  } else {
    current_->receive(packet, now);
  }
}

void UdpTransport::answer_current() {
  if (current_ != nullptr) std::exchange(current_, nullptr)->answer();
}

void UdpTransport::on_socket_empty(std::uint32_t qpn) noexcept {
  const auto found = queue_pairs_.find(qpn);
  if (found != queue_pairs_.end()) found->second->on_socket_empty();
}

void UdpTransport::on_icmp_error(const UdpEndpoint& endpoint,
                                 const os::IcmpError& failure) noexcept {
  // On an address that we use, a closed port is a dead process's relay, or will soon be ours.
  if (failure.error == os::SocketError::kRefused &&
      (find_endpoint(failure.host) != nullptr ||
       !closed_ports_.confirm(failure.host, Clock::now()))) {
    return;
  }
  connections_.for_each([&](CmConnection& connection) {
    if (connection.is_between(endpoint, failure.host)) connection.on_icmp_error(failure.error);
  });
}

void UdpTransport::send(const Path& path, Mad mad) noexcept {
  UdpEndpoint& endpoint = *find_endpoint(path.local);
  const TransportHeaders header{.operation = Operation::kMad, .qpn = kGsiQpn, .psn = gsi_psn_++};
  batch_.start(endpoint.pseudo_header_to(path.peer, stack_.settings().roce_traffic_class),
               endpoint.framing());
  std::ranges::copy(mad, batch_.begin(header, kMadBytes).data());
  batch_.commit();
  endpoint.send(path.peer, batch_);
}

bool UdpTransport::on_request(ConnectionManager::Id id, const Path& path,
                              CmParams&& peers) noexcept {
  UdpEndpoint* const endpoint = find_endpoint(path.local);
  const UdpAcceptor* const acceptor = find_acceptor(path.local);
  if (exiting_ || endpoint == nullptr || acceptor == nullptr || acceptor->listener() == nullptr)
    return false;
  if (peers.mtu > endpoint->mtu()) {
    stack_.peer_log().write(
        base::LogLevel::kWarn,
        "rejected {}: it asks for a RoCE MTU of {}, and {} carries only {}. Linux does not try a "
        "smaller one, so lower the MTU of the caller's interface, or raise ours",
        path.peer, peers.mtu, path.local, endpoint->mtu());
    manager().reject_mtu(id, Clock::now());
    return true;
  }
  return guarded([&] {
           ConnectionHandle connection = create_connection();
           ConnParams peer_params = static_cast<CmConnection&>(*connection)
                                        .take_request(*endpoint, id, path, std::move(peers));
           acceptor->listener()->on_request(std::move(connection), std::move(peer_params));
           return spi::kSuccess;
         }) == spi::kSuccess;
}

}  // namespace ndverbs::soft::roce
