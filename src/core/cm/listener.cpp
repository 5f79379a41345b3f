#include "core/cm/listener.hpp"

#include <algorithm>

#include "core/create.hpp"
#include "core/device/known_addresses.hpp"
#include "core/device/software_notice.hpp"
#include "core/lifetime.hpp"

namespace ndverbs::core {
namespace {

// Lists the addresses to bind, each with its adapter, in order to listen on `address`.
std::vector<AdapterAddress> bind_targets(const AdapterAddresses& known,
                                         const os::SocketAddress& address, bool one_family) {
  if (!address.is_wildcard()) return {known.with_address(address)};
  // If there is no card, the software adapter binds the wildcard itself. On iWARP that also covers
  // addresses that are added later.
  const bool software_alone = std::ranges::all_of(
      known.all(), [](const AdapterAddress& entry) { return entry.driver->is_software(); });
  std::vector<AdapterAddress> targets;
  for (AdapterAddress entry : known.all()) {
    const bool both = address.family() == AF_INET6 && !one_family;
    if (!both && entry.address().family() != address.family()) continue;
    if (software_alone) entry.local.address = os::SocketAddress::wildcard(entry.address().family());
    const auto same = [&](const AdapterAddress& target) {
      return target.address() == entry.address();
    };
    if (std::ranges::none_of(targets, same)) targets.push_back(std::move(entry));
  }
  if (targets.empty())
    fail(EADDRNOTAVAIL, "cannot listen on {}; {}", address.text(), known.summary());
  return targets;
}

}  // namespace

// One ND listener, bound to one address of one adapter.
class Listener::Acceptor {
 public:
  Acceptor(Listener& owner, const AdapterAddress& entry, std::uint16_t port)
      : owner_(owner),
        adapter_address_(entry),
        adapter_(Adapter::open(entry)),
        listener_(create<spi::IND2Listener>("create a listener",
                                            [&](const GUID& iid, void** out) {
                                              return adapter_->nd().CreateListener(
                                                  iid, adapter_->file(), out);
                                            })),
        arrival_(adapter_->dispatcher(), [this](HRESULT status) { on_arrival(status); }),
        retry_timer_(adapter_->dispatcher(), [this] { await_request(); }),
        address_(entry.address().with_port(port)) {
    announce_software(entry, *adapter_);
    check(listener_->Bind(address_.get(), address_.size()), "listen on " + address_.text());
    read_address();
    // ND promises an automatic port only after Listen, though drivers choose it sooner.
    if (address_.port() == 0) listen(0);
  }

  ~Acceptor() {
    os::Lock control(control_mutex);
    closing_ = true;
    retry_timer_.stop();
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

  void start() {
    NDVERBS_ASSERT(control_mutex.is_owned());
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
      const AdapterAddress& entry = adapter_address_with(request->local());
      owner_.on_request_(entry, std::move(request));
    } catch (const std::exception&) {
      report_exception();
    }
    await_request();
  }

  // A request to a wildcard listener may have arrived on another of the adapter's interfaces.
  const AdapterAddress& adapter_address_with(const os::SocketAddress& local) const noexcept {
    for (const AdapterAddress& entry : owner_.known_->all()) {
      if (entry.address().same_host(local)) return entry;
    }
    return adapter_address_;
  }

  void await_request() noexcept {
    try {
      start();
    } catch (const std::exception&) {
      recover(report_exception());
    }
  }

  // The retry waits, because retrying at once would spin for as long as the error lasts.
  void recover(int error) noexcept {
    if (error == ENODEV) {
      owner_.on_adapter_removed();
    } else {
      retry_timer_.start(os::Clock::now() + std::chrono::milliseconds(100));
    }
  }

  Listener& owner_;
  AdapterAddress adapter_address_;
  std::shared_ptr<Adapter> adapter_;
  spi::Ref<spi::IND2Listener> listener_;
  std::unique_ptr<Connector> next_;
  OverlappedRequest arrival_;
  Timer retry_timer_;
  os::SocketAddress address_;
  HRESULT last_failure_ = spi::kSuccess;
  bool listening_ = false;
  bool closing_ = false;
};

Listener::Listener(const os::SocketAddress& address, OnRequest on_request, OnRemoval on_removal,
                   bool one_family)
    : on_request_(std::move(on_request)),
      on_removal_(std::move(on_removal)),
      known_(addresses_for(address)) {
  const std::vector<AdapterAddress> targets = bind_targets(*known_, address, one_family);
  // The port that the first adapter picks may be in use on another, so try again with a new one.
  constexpr int kAttempts = 16;
  for (int attempt = 1;; ++attempt) {
    try {
      bind_all(targets, address.port());
      break;
    } catch (const Error& error) {
      if (error.number() != EADDRINUSE || address.port() != 0 || attempt == kAttempts) throw;
      acceptors_.clear();
    }
  }
  address_ = address.with_port(acceptors_.front()->port());
  live_acceptors_ = acceptors_.size();
}

Listener::~Listener() = default;

void Listener::on_adapter_removed() noexcept {
  try {
    if (--live_acceptors_ == 0) on_removal_();
  } catch (const std::exception&) {
    report_exception();
  }
}

void Listener::bind_all(const std::vector<AdapterAddress>& targets, std::uint16_t port) {
  for (const AdapterAddress& target : targets) {
    try {
      port = acceptors_.emplace_back(std::make_unique<Acceptor>(*this, target, port))->port();
    } catch (const Error& error) {
      // A wildcard listener skips an adapter that is down, as long as another one can be bound.
      const bool none_left = acceptors_.empty() && &target == &targets.back();
      if (error.number() == EADDRINUSE || none_left) throw;
      base::warn("{}", error.what());
    }
  }
}

void Listener::listen(ULONG backlog) {
  refuse_under_loader_lock();
  for (const auto& acceptor : acceptors_) acceptor->listen(backlog);
  const os::Guard control(control_mutex);
  for (const auto& acceptor : acceptors_) acceptor->start();
}

}  // namespace ndverbs::core
