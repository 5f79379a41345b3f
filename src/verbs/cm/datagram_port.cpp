#include "verbs/cm/datagram_port.hpp"

#include "core/device/known_addresses.hpp"
#include "verbs/ibv/context.hpp"

namespace ndverbs::verbs {
namespace {

// Only the software adapter has datagrams, and it serves all of its addresses.
std::shared_ptr<core::Adapter> adapter_for_datagrams(const os::SocketAddress& address) {
  const bool is_named = !address.empty() && !address.is_wildcard();
  const auto machine = core::addresses_for(address);
  for (const core::AdapterAddress& found : machine->all()) {
    if (is_named && !found.local.address.same_host(address)) continue;
    if (Device::of(found).has_verbs_queue_pairs()) return core::Adapter::open(found);
  }
  refuse_without_software_roce("datagrams");
}

}  // namespace

DatagramPort::DatagramPort(const os::SocketAddress& address, Handlers handlers)
    : address_(address), handlers_(std::move(handlers)), adapter_(adapter_for_datagrams(address)) {
  void* created = nullptr;
  core::check(spi::query<spi::ISidrAdapter>(adapter_->nd())
                  ->CreateSidrPort(spi::ISidrPort::kIid, *this, &created),
              "open a datagram port");
  port_.reset(static_cast<spi::ISidrPort*>(created));
  if (!address.empty()) core::check(port_->Bind(address_), fmt::format("bind {}", address.text()));
}

void DatagramPort::OnRequest(const spi::SidrRequest& request) noexcept {
  try {
    handlers_.on_request(request);
  } catch (const std::exception&) {
    core::report_exception();
  }
}

}  // namespace ndverbs::verbs
