#include "core/cm/listener.hpp"

#include <algorithm>

#include "core/create.hpp"
#include "core/device/known_addresses.hpp"
#include "core/device/software_notice.hpp"
#include "core/lifetime.hpp"

namespace ndverbs::core {
namespace {

// Where to bind, as devices whose address is the one to bind to.
std::vector<AdapterAddress> places_for(const AdapterAddresses& devices,
                                       const os::SocketAddress& address, bool one_family) {
  if (!address.is_wildcard()) return {devices.with_address(address)};
  // Software alone can take the wildcard itself. On iWARP that covers later addresses too.
  const bool software_alone = std::ranges::all_of(
      devices.all(), [](const AdapterAddress& device) { return device.driver->is_software(); });
  std::vector<AdapterAddress> places;
  for (AdapterAddress device : devices.all()) {
    const bool both = address.family() == AF_INET6 && !one_family;
    if (!both && device.address().family() != address.family()) continue;
    if (software_alone)
      device.local.address = os::SocketAddress::wildcard(device.address().family());
    const auto same = [&](const AdapterAddress& place) {
      return place.address() == device.address();
    };
    if (std::ranges::none_of(places, same)) places.push_back(std::move(device));
  }
  if (places.empty())
    fail(EADDRNOTAVAIL, "cannot listen on {}; {}", address.text(), devices.summary());
  return places;
}

}  // namespace

// One ND listener.
class Listener::Acceptor {
 public:
  Acceptor(Listener& owner, const AdapterAddress& device, std::uint16_t port)
      : owner_(owner),
        device_(device),
        adapter_(Adapter::open(device)),
        listener_(create<spi::IND2Listener>("create a listener",
                                            [&](const GUID& iid, void** out) {
                                              return adapter_->nd().CreateListener(
                                                  iid, adapter_->file(), out);
                                            })),
        arrival_(adapter_->dispatcher(), [this](HRESULT status) { on_arrival(status); }),
        pause_(adapter_->dispatcher(), [this] { await_request(); }),
        address_(device.address().with_port(port)) {
    announce_software(device, *adapter_);
    check(listener_->Bind(address_.get(), address_.size()), "listen on " + address_.text());
    read_address();
    // ND's documents promise a port only after Listen, though drivers have it sooner.
    if (address_.port() == 0) listen(0);
  }

  ~Acceptor() {
    os::Lock control(control_mutex);
    closing_ = true;
    pause_.stop();
    listener_->CancelOverlappedRequests();
    arrival_.reap(control);
  }

  std::uint16_t port() const noexcept { return address_.port(); }

  void listen(ULONG backlog) {
    if (listening_) return;
    check(listener_->Listen(backlog), "listen on " + address_.text());
    listening_ = true;
    read_address();
  }

  // The caller holds control_mutex.
  void start() {
    if (next_) return;
    next_ = std::make_unique<Connector>(adapter_);
    arrival_.start(*listener_, [this](OVERLAPPED* request) {
      return listener_->GetConnectionRequest(&next_->nd(), request);
    });
  }

 private:
  void read_address() noexcept {
    address_ = address_from(*listener_, &spi::IND2Listener::GetLocalAddress, address_);
  }

  void on_arrival(HRESULT status) noexcept {
    std::unique_ptr<Connector> request = std::move(next_);
    if (status == spi::kSuccess) request->read_request();
    if (closing_) return;
    if (status != spi::kSuccess) {
      if (status != last_failure_) {
        base::warn("the listener on port {} failed: {}", port(), spi::status_text(status));
      }
      last_failure_ = status;
      recover(error_number(status));
      return;
    }
    try {
      const AdapterAddress& device = device_with(request->local());
      owner_.on_request_(device, std::move(request));
    } catch (const std::exception&) {
      report_exception();
    }
    await_request();
  }

  // A wildcard's request may have come through another of the adapter's interfaces.
  const AdapterAddress& device_with(const os::SocketAddress& local) const noexcept {
    for (const AdapterAddress& device : owner_.devices_->all()) {
      if (device.address().same_host(local)) return device;
    }
    return device_;
  }

  void await_request() noexcept {
    try {
      start();
    } catch (const std::exception&) {
      recover(report_exception());
    }
  }

  // Trying again at once would spin for as long as the trouble lasts.
  void recover(int error) noexcept {
    if (error == ENODEV) {
      owner_.on_port_removed();
    } else {
      pause_.start(os::Clock::now() + std::chrono::milliseconds(100));
    }
  }

  Listener& owner_;
  AdapterAddress device_;
  std::shared_ptr<Adapter> adapter_;
  spi::Ref<spi::IND2Listener> listener_;
  std::unique_ptr<Connector> next_;
  OverlappedRequest arrival_;
  Timer pause_;
  os::SocketAddress address_;
  HRESULT last_failure_ = spi::kSuccess;
  bool listening_ = false;
  bool closing_ = false;
};

Listener::Listener(const os::SocketAddress& address, OnRequest on_request, OnRemoval on_removal,
                   bool one_family)
    : on_request_(std::move(on_request)),
      on_removal_(std::move(on_removal)),
      devices_(addresses_for(address)) {
  const std::vector<AdapterAddress> places = places_for(*devices_, address, one_family);
  // The port that the first adapter picks may be taken on another.
  constexpr int kAttempts = 16;
  for (int attempt = 1;; ++attempt) {
    try {
      bind_all(places, address.port());
      break;
    } catch (const Error& error) {
      if (error.number() != EADDRINUSE || address.port() != 0 || attempt == kAttempts) throw;
      acceptors_.clear();
    }
  }
  address_ = address.with_port(acceptors_.front()->port());
  ports_at_work_ = acceptors_.size();
}

Listener::~Listener() = default;

void Listener::on_port_removed() noexcept {
  try {
    if (--ports_at_work_ == 0) on_removal_();
  } catch (const std::exception&) {
    report_exception();
  }
}

void Listener::bind_all(const std::vector<AdapterAddress>& devices, std::uint16_t port) {
  for (const AdapterAddress& device : devices) {
    try {
      port = acceptors_.emplace_back(std::make_unique<Acceptor>(*this, device, port))->port();
    } catch (const Error& error) {
      // One adapter that is down does not stop a wildcard.
      const bool none_left = acceptors_.empty() && &device == &devices.back();
      if (error.number() == EADDRINUSE || none_left) throw;
      base::warn("{}", error.what());
    }
  }
}

void Listener::listen(ULONG backlog) {
  refuse_under_loader_lock();
  for (const auto& port : acceptors_) port->listen(backlog);
  const os::Guard control(control_mutex);
  for (const auto& port : acceptors_) port->start();
}

}  // namespace ndverbs::core
