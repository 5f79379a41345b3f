#include "core/cm/connector.hpp"

#include <algorithm>

#include "base/log.hpp"
#include "core/create.hpp"
#include "core/lifetime.hpp"
#include "spi/path_options.hpp"
#include "spi/reject_reason.hpp"

namespace ndverbs::core {

Connector::Connector(std::shared_ptr<Adapter> adapter)
    : adapter_(std::move(adapter)),
      connector_(create<spi::IND2Connector>("create a connector", [&](const GUID& iid, void** out) {
        return adapter_->nd().CreateConnector(iid, adapter_->file(), out);
      })) {}

Connector::Connector(std::shared_ptr<Adapter> adapter, const os::SocketAddress& local)
    : Connector(std::move(adapter)) {
  refuse_under_loader_lock();
  check(connector_->Bind(local.get(), local.size()), "bind to " + local.text());
  local_ = address_from(*connector_, &spi::IND2Connector::GetLocalAddress, local);
}

Connector::~Connector() {
  if (unanswered_) connector_->Reject(nullptr, 0);
}

void Connector::read_request() noexcept {
  unanswered_ = true;
  peer_ = address_from(*connector_, &spi::IND2Connector::GetPeerAddress, {});
  read_peer_params();
}

void Connector::read_peer_params() noexcept {
  // A port that the driver chooses may not have been known until now.
  local_ = address_from(*connector_, &spi::IND2Connector::GetLocalAddress, local_);
  auto length = static_cast<ULONG>(peer_params_.bytes.size());
  const HRESULT status = connector_->GetPrivateData(peer_params_.bytes.data(), &length);
  // A driver may set the length even when the call fails, so only these statuses make it valid.
  const bool has_data = status == spi::kSuccess || status == spi::kBufferOverflow;
  peer_params_.length = has_data ? std::min<std::size_t>(length, peer_params_.bytes.size()) : 0;

  if (ReadLimits reads;
      connector_->GetReadLimits(&reads.inbound, &reads.outbound) == spi::kSuccess) {
    peer_params_.reads = reads;
  }
  if (const auto reason = spi::query<spi::IRejectReason>(*connector_)) {
    peer_params_.reject_reason = reason->GetRejectReason();
  }
}

void Connector::set_path_options(const PathOptions& options) noexcept {
  if (!options.traffic_class && !options.ack_timeout) return;
  const auto path = spi::query<spi::IPathOptions>(*connector_);
  if (!path) {
    base::info("the type of service and the ACK timeout are settings of this adapter's driver");
    return;
  }
  if (options.traffic_class) path->SetTrafficClass(*options.traffic_class);
  if (options.ack_timeout) path->SetAckTimeout(*options.ack_timeout);
}

void Connector::reject(Bytes data) {
  // ND reports one private data limit for accept and reject, but a CM REJ holds less than a REP.
  constexpr ULONG kMaxRejPrivateData = 148;
  ULONG max = adapter_->info().max_callee_data;
  if (!adapter_->traits().may_be_iwarp()) max = std::min(max, kMaxRejPrivateData);
  if (data.size() > max) {
    fail(EINVAL, "{} bytes of private data are too many; a rejection takes {}", data.size(), max);
  }
  const HRESULT status = connector_->Reject(data.data(), static_cast<ULONG>(data.size()));
  // Rejecting a request that the peer has already abandoned is not an error.
  if (connect_error_number(status) != ECONNREFUSED) check(status, "reject the connection");
  unanswered_ = false;
}

os::SocketAddress source_address(const AdapterAddress& adapter_address,
                                 const os::SocketAddress& wanted,
                                 const os::SocketAddress& destination) {
  os::SocketAddress source = wanted;
  if (wanted.empty() || wanted.is_wildcard()) {
    const auto routed = os::route_source(destination);
    const bool ours =
        routed && adapter_address.driver->adapter_of(*routed) == adapter_address.adapter_id;
    source = (ours ? *routed : adapter_address.address()).with_port(wanted.port());
  }
  if (source.family() != destination.family()) {
    fail(EINVAL, "cannot reach {} from {}: one is IPv4 and the other IPv6", destination.host(),
         source.host());
  }
  return source;
}

}  // namespace ndverbs::core
