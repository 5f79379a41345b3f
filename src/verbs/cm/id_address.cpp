// The parts of CmId that come before connecting: its device, its port and its addresses.
#include <cstring>

#include "core/device/known_addresses.hpp"
#include "verbs/cm/id.hpp"
#include "verbs/ibv/gid_table.hpp"

namespace ndverbs::verbs {

os::SocketAddress address_of(const sockaddr* address) {
  if (address == nullptr || address->sa_family == AF_UNSPEC) return {};
  if (const auto valid = os::SocketAddress::from(address, sizeof(sockaddr_in6))) return *valid;
  fail(EAFNOSUPPORT, "address family {} is not supported; use the adapter's IP address",
       address->sa_family);
}

void CmId::set_device(const core::AdapterAddress& found) {
  Context& shared = Device::of(found).shared_context();
  group_ = shared.group();
  if (pd == nullptr) pd = shared.default_protection_domain();
  verbs = &shared;
  port_num = kPort;
}

void CmId::set_addresses(const os::SocketAddress& source,
                         const os::SocketAddress& destination) noexcept {
  destination_ = destination;
  std::memcpy(&route.addr.src_storage, source.get(), source.size());
  std::memcpy(&route.addr.dst_storage, destination.get(), destination.size());
  route.addr.addr.ibaddr = {gid_of(source), gid_of(destination), 0xFFFF};
}

void CmId::set_reuse_address(bool reuse) {
  if (stage_ == Stage::kListening || (!reuse && stage_ != Stage::kNew)) {
    fail(EINVAL, "RDMA_OPTION_ID_REUSEADDR cannot be set on a listener, or cleared after binding");
  }
  port_.set_reusable(reuse);
  if (reuse) listener_.reset();
}

void CmId::open_listener(const os::SocketAddress& address) {
  listener_.emplace(
      address,
      [this](const core::AdapterAddress& found, auto request) {
        on_request(found, std::move(request));
      },
      [this] { post(RDMA_CM_EVENT_DEVICE_REMOVAL, 0); }, one_family_);
}

// Opens a listener, since in ND nothing else can pick a port or find out that another process has
// it.
os::SocketAddress CmId::reserve_port(const os::SocketAddress& address) {
  port_.require_free(address, port_.is_reusable());
  if (port_.is_used_by_another(address)) return address;
  // The adapter may pick the source port of one of our outgoing connections, so try again if it
  // does.
  constexpr int kAttempts = 16;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    open_listener(address);
    if (!port_.is_used_by_another(listener_->address())) break;
  }
  const os::SocketAddress reserved = listener_->address();
  if (port_.is_reusable()) listener_.reset();
  return reserved;
}

// The port is reserved as for a listener, since the id may go on to listen or to connect.
void CmId::bind(const os::SocketAddress& address) {
  require(Stage::kNew, "rdma_bind_addr", "is not bound yet");
  if (address.empty()) fail(EINVAL, "rdma_bind_addr has no address");
  if (!address.is_wildcard()) set_device(core::adapter_address_of(address));
  if (has_datagrams()) {
    open_datagram_port(address);
    bound_ = datagram_port_->address();
  } else {
    const os::SocketAddress reserved = reserve_port(address);
    port_.set(reserved);
    bound_ = reserved;
  }
  chosen_port_ = address.port();
  set_addresses(bound_, {});
  stage_ = Stage::kBound;
}

void CmId::listen() {
  if (stage_ == Stage::kNew) bind(os::SocketAddress::wildcard(AF_INET));
  if (stage_ == Stage::kListening) return;
  require(Stage::kBound, "rdma_listen", "has not resolved an address");
  if (has_datagrams()) {
    datagram_port_->nd().Listen();
    stage_ = Stage::kListening;
    return;
  }
  // A listener cannot share its port, even with RDMA_OPTION_ID_REUSEADDR.
  if (port_.is_reusable()) port_.require_free(bound_, false);
  if (!listener_) open_listener(bound_);
  listener_->listen(0);
  port_.set_reusable(false);
  stage_ = Stage::kListening;
}

void CmId::open_connector(const core::AdapterAddress& found, const os::SocketAddress& local) {
  if (stage_ == Stage::kNew) {
    if (local.port() != 0) reserve_port(local);
    chosen_port_ = local.port();
  }
  listener_.reset();
  set_device(found);
  connector_ = std::make_unique<core::Connector>(group_->adapter(), local);
  port_.set(local.port() != 0 ? local : connector_->local());
}

void CmId::resolve_address(const os::SocketAddress& source, const os::SocketAddress& destination,
                           std::chrono::milliseconds timeout) {
  if (stage_ != Stage::kBound) require(Stage::kNew, "rdma_resolve_addr", "is new or only bound");
  if (destination.empty()) fail(EINVAL, "rdma_resolve_addr has no destination");
  const os::SocketAddress wanted = stage_ == Stage::kBound ? bound_ : source;
  const os::SocketAddress target = destination.as_destination();
  const bool chosen = !wanted.empty() && !wanted.is_wildcard();
  std::optional<core::AdapterAddress> found;
  if (chosen) found = core::adapter_address_of(wanted);
  spare_events_.resize(kMaxEvents);
  try {
    if (!chosen) found = core::adapter_address_toward(target);
  } catch (const core::Error& error) {
    base::warn("{}", error.what());
    post(RDMA_CM_EVENT_ADDR_ERROR, error.number() == EADDRNOTAVAIL ? -ENODEV : -error.number());
    return;
  }
  const os::SocketAddress local = core::source_address(*found, wanted, target);
  if (has_datagrams()) {
    Device::of(*found).require_verbs_queue_pairs("datagrams");
    if (stage_ == Stage::kNew) open_datagram_port(local);
    set_device(*found);
    set_addresses(local.with_port(datagram_port_->address().port()), target);
  } else {
    open_connector(*found, local);
    set_addresses(connector_->local(), target);
  }
  neighbour_wait_ = NeighbourWait::start(local, target, timeout, [this](bool resolved) {
    post(resolved ? RDMA_CM_EVENT_ADDR_RESOLVED : RDMA_CM_EVENT_ADDR_ERROR,
         resolved ? 0 : -ETIMEDOUT);
  });
  stage_ = neighbour_wait_ ? Stage::kResolvingAddress : Stage::kAddressResolved;
  if (!neighbour_wait_) post(RDMA_CM_EVENT_ADDR_RESOLVED, 0);
}

// After a failure the id is as it was before, so that the program may try another host.
void CmId::end_neighbour_wait(bool resolved) {
  neighbour_wait_.reset();
  if (resolved) {
    stage_ = Stage::kAddressResolved;
    return;
  }
  stage_ = bound_.empty() ? Stage::kNew : Stage::kBound;
  connector_.reset();
  if ((bound_.empty() || bound_.is_wildcard()) && qp == nullptr && srq == nullptr) {
    verbs = nullptr;
    pd = nullptr;
  }
  set_addresses(bound_, {});
  if (!has_datagrams()) port_.set(bound_);
}

// There is no route to resolve: the driver finds the path while it connects.
void CmId::resolve_route() {
  require(Stage::kAddressResolved, "rdma_resolve_route", "has just resolved its address");
  stage_ = Stage::kRouteResolved;
  post(RDMA_CM_EVENT_ROUTE_RESOLVED, 0);
}

// A driver may choose the source port only as it connects, and takes another if the bound one is
// unavailable.
void CmId::learn_source(const os::SocketAddress& local) {
  if (chosen_port_ != 0 && local.port() != chosen_port_) {
    base::warn("the connection to {} leaves from port {}: the adapter could not use port {}",
               destination_.text(), local.port(), chosen_port_);
  }
  set_addresses(local, destination_);
}

}  // namespace ndverbs::verbs
