// The parts of Endpoint that make and end its connection.
#include "core/device/known_addresses.hpp"
#include "fabric/connection_data.hpp"
#include "fabric/info/addresses.hpp"
#include "fabric/msg/endpoint.hpp"
#include "fabric/msg/passive_endpoint.hpp"

namespace ndverbs::fabric {

fi_ops_cm* Endpoint::connection_ops() noexcept {
  static constinit fi_ops_cm table{
      .size = sizeof(fi_ops_cm),
      .setname = Call<&Endpoint::set_name>{},
      .getname = Call<&Endpoint::get_name>{},
      .getpeer = Call<&Endpoint::get_peer>{},
      .connect = Call<&Endpoint::connect>{},
      .listen = kUnsupported,
      .accept = Call<&Endpoint::accept>{},
      .reject = kUnsupported,
      .shutdown =
          [](fid_ep* endpoint, std::uint64_t flags) {
            const CFunction<int, fid_ep*, std::uint64_t> call = Call<&Endpoint::shutdown>{};
            return os::threads_have_ended() ? 0 : call(endpoint, flags);
          },
      .join = kUnsupported};
  return &table;
}

void Endpoint::take_handle(struct fid& handle) {
  request_ = ConnectRequest::find(&handle);
  if (request_) {
    local_ = request_->local();
    peer_ = request_->peer();
  } else if (PassiveEndpoint* passive = PassiveEndpoint::find(&handle)) {
    local_ = passive->surrender_address();
  } else {
    fail(FI_EINVAL, "the handle is no passive endpoint, nor a request that awaits an answer");
  }
}

void Endpoint::set_name(void* address, std::size_t length) {
  const os::Guard guard(mutex_);
  if (request_ || has_begun()) {
    fail(FI_EOPBADSTATE, "the endpoint has its address from its connection");
  }
  const auto name = read_address(&required(static_cast<char*>(address), "addr"), length, "addr");
  bound_.reset();
  // A wildcard is bound later, in fi_connect, since the source address depends on the destination.
  if (!name.is_wildcard()) {
    core::adapter_address_of(name);
    bound_ = std::make_unique<core::Connector>(domain_->core().adapter(), name);
  }
  local_ = bound_ ? bound_->local() : name;
}

int Endpoint::get_name(void* address, std::size_t* length) {
  const os::Guard guard(mutex_);
  if (has_begun()) local_ = connection_->local_address();
  return write_address(local_.empty() ? domain_->core().device().address() : local_, address,
                       length);
}

int Endpoint::get_peer(void* address, std::size_t* length) {
  const os::Guard guard(mutex_);
  return peer_.empty() ? -FI_ENOTCONN : write_address(peer_, address, length);
}

void Endpoint::connect(const void* address, const void* data, std::size_t length) {
  const FramedData framed(data, length);
  const os::Guard guard(mutex_);
  if (request_) fail(FI_EOPBADSTATE, "the endpoint was opened for a request: call fi_accept");
  // fi_connect gives no length. Only as much is read as the address's family needs.
  const os::SocketAddress destination =
      (address != nullptr ? read_address(address, sizeof(sockaddr_in6), "addr") : peer_)
          .as_destination();
  if (destination.empty())
    fail(FI_EINVAL, "fi_connect has no address, and fi_info had no dest_addr");
  enable();
  connection_->require_idle();

  const os::SocketAddress source =
      core::source_address(domain_->core().device(), local_, destination);
  if (!bound_) bound_ = std::make_unique<core::Connector>(domain_->core().adapter(), source);
  peer_ = destination;
  connection_->connect(bound_, destination, {framed.bytes()}, *this);
}

void Endpoint::accept(const void* data, std::size_t length) {
  const FramedData framed(data, length);
  const os::Guard guard(mutex_);
  if (!request_)
    fail(FI_EOPBADSTATE, "fi_accept needs an endpoint opened from an FI_CONNREQ's info");
  enable();
  request_->answer(
      [&](auto& connector) { connection_->accept(connector, {framed.bytes()}, *this); });
}

void Endpoint::shutdown(std::uint64_t flags) {
  if (flags != 0) fail(FI_EBADFLAGS, "fi_shutdown takes no flags");
  const os::Guard guard(mutex_);
  if (!has_begun()) {
    fail(FI_ENOTCONN, "cannot shut down an endpoint that never connected");
  }
  connection_->disconnect();
}

Event& Endpoint::next_event(core::Bytes frame) noexcept {
  const core::Bytes data = unframed(frame);
  Event& event = spare_events_.front();
  event.source = &fid;
  event.data.assign(data.begin(), data.end());
  return event;
}

void Endpoint::on_connected(const core::PeerParams& reply) noexcept {
  next_event(reply.data()).type = FI_CONNECTED;
  events_->push_first_of(spare_events_);
}

void Endpoint::on_failed(HRESULT status, const core::PeerParams& rejection) noexcept {
  Event& event = next_event(rejection.data());
  event.error = core::connect_error_number(status);
  event.status = status;
  events_->push_first_of(spare_events_);
}

void Endpoint::on_ended(HRESULT) noexcept {
  next_event({}).type = FI_SHUTDOWN;
  events_->push_first_of(spare_events_);
}

}  // namespace ndverbs::fabric
