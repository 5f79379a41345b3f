#include "cli/connection.hpp"

#include <rdma/fi_ext.h>

#include <array>
#include <cstdio>

#include "base/settings.hpp"
#include "base/software_choice.hpp"
#include "core/device/names.hpp"
#include "core/error.hpp"
#include "os/environment.hpp"
#include "os/module.hpp"
#include "os/terminal.hpp"

namespace ndverbs::cli {
namespace {

using namespace std::chrono_literals;

// Stock libfabric must be told where our provider is, and is silent unless told otherwise.
void prepare_libfabric() {
  if (!os::kWindows) {
    const auto others = base::text_setting("FI_PROVIDER_PATH");
    os::set_environment_variable(
        "FI_PROVIDER_PATH",
        (others ? *others + ":" : "") + os::own_module_folder() + "/../lib/libfabric");
  }
  if (base::text_setting("FI_LOG_LEVEL")) return;
  static fi_ops_log our_warnings{
      .enabled =
          [](const fi_provider* provider, fi_log_level level, fi_log_subsys, std::uint64_t) {
            const bool is_ours = os::kWindows || std::string_view(provider->name) == "ndverbs";
            return level == FI_LOG_WARN && is_ours ? 1 : 0;
          },
      .ready = [](auto...) { return 0; },
      .log =
          [](const fi_provider*, fi_log_level, fi_log_subsys, const char*, int, const char* line) {
            os::write_text(stderr, fmt::format("ndverbs: warn: {}", line));
          }};
  static fid_logging logging{.ops = &our_warnings};
  fi_import_log(FI_VERSION(1, 15), 0, &logging);
}

int query_provider(std::string name, os::SocketAddress source, os::SocketAddress destination,
                   fi_ep_type type, fi_info** found) {
  const auto bytes_of = [](os::SocketAddress& address) {
    return address.empty() ? nullptr : const_cast<sockaddr*>(address.get());
  };
  // The hints come from libfabric, whose structures may be larger than those of our headers. The
  // pointers to our own memory are cleared before the hints are freed.
  const Owned<fi_info> hints(fi_allocinfo());
  if (!hints) throw std::bad_alloc();
  hints->caps = type == FI_EP_RDM ? FI_TAGGED : FI_MSG | FI_RMA;
  hints->mode = FI_RX_CQ_DATA;
  hints->addr_format = (destination.empty() ? source : destination).family() == AF_INET6
                           ? FI_SOCKADDR_IN6
                           : FI_SOCKADDR_IN;
  hints->ep_attr->type = type;
  hints->domain_attr->mr_mode = FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY;
  hints->fabric_attr->prov_name = name.data();
  hints->src_addr = bytes_of(source);
  hints->src_addrlen = source.size();
  hints->dest_addr = bytes_of(destination);
  hints->dest_addrlen = destination.size();
  const int result = fi_getinfo(FI_VERSION(1, 15), nullptr, nullptr, 0, hints.get(), found);
  hints->src_addr = hints->dest_addr = hints->fabric_attr->prov_name = nullptr;
  return result;
}

void* descriptor_of(const Region& region) { return fi_mr_desc(region.registration.get()); }

}  // namespace

void must(ssize_t result, std::string_view action) {
  const int code = -static_cast<int>(result);
  if (code > 0)
    throw ConnectionError(code, fmt::format("cannot {}: {}", action, fi_strerror(code)));
}

os::SocketAddress parse_address(const std::string& text) {
  core::HostAndPort name = core::split_node(text, "");
  if (name.port.empty()) name.port = "7174";
  return core::look_up(name, AF_UNSPEC, false).front();
}

Owned<fi_info> find_provider(const std::string& name, const os::SocketAddress& source,
                             const os::SocketAddress& destination, fi_ep_type type) {
  [[maybe_unused]] static const bool prepared = (prepare_libfabric(), true);
  fi_info* found = nullptr;
  const bool stock_first = name.empty() && !os::kWindows && !base::software_choice();
  if (stock_first && query_provider("verbs", source, destination, type, &found) == 0)
    return Owned<fi_info>(found);
  const std::string chosen = name.empty() ? "ndverbs" : name;
  const int result = query_provider(chosen, source, destination, type, &found);
  if (result == -FI_ENODATA) {
    const auto filter = base::text_setting("FI_PROVIDER");
    throw ConnectionError(
        FI_ENODATA,
        fmt::format(
            "the provider {} is missing{}, or has no adapter {} {}; `ndverbs info` lists ours",
            chosen, filter ? ", is left out by FI_PROVIDER=" + *filter : "",
            source.empty() ? "that reaches" : "with the address",
            (source.empty() ? destination : source).host()));
  }
  must(result, "ask libfabric for a provider");
  return Owned<fi_info>(found);
}

Owned<fid_fabric> open_fabric(fi_info& info) {
  return opened<fid_fabric>("open the fabric", [&](fid_fabric** fabric) {
    return fi_fabric(info.fabric_attr, fabric, nullptr);
  });
}

Owned<fid_domain> open_domain(fid_fabric& fabric, fi_info& info) {
  return opened<fid_domain>("open the adapter", [&](fid_domain** domain) {
    return fi_domain(&fabric, &info, domain, nullptr);
  });
}

Owned<fid_cq> open_completion_queue(fid_domain& domain) {
  fi_cq_attr attributes{.format = FI_CQ_FORMAT_MSG, .wait_obj = FI_WAIT_UNSPEC};
  return opened<fid_cq>("open a completion queue", [&](fid_cq** queue) {
    return fi_cq_open(&domain, &attributes, queue, nullptr);
  });
}

Owned<fid_eq> open_event_queue(fid_fabric& fabric) {
  fi_eq_attr attributes{.wait_obj = FI_WAIT_UNSPEC};
  return opened<fid_eq>("open an event queue", [&](fid_eq** queue) {
    return fi_eq_open(&fabric, &attributes, queue, nullptr);
  });
}

std::optional<ConnectionEvent> next_connection_event(fid_eq& events, os::Deadline deadline) {
  alignas(fi_eq_cm_entry) std::array<std::uint8_t, sizeof(fi_eq_cm_entry) + 256> entry{};
  std::uint32_t type = 0;
  ssize_t size = 0;
  do {
    size = fi_eq_sread(&events, &type, entry.data(), entry.size(), os::milliseconds_until(deadline),
                       0);
  } while ((size == -FI_EAGAIN || size == -FI_EINTR) && os::Clock::now() < deadline);
  if (size == -FI_EAGAIN || size == -FI_EINTR || size == -FI_ETIMEDOUT) return std::nullopt;
  if (size == -FI_EAVAIL) {
    fi_eq_err_entry error{};
    must(fi_eq_readerr(&events, &error, 0), "read an event");
    throw ConnectionError(
        error.err, fmt::format("{} ({})", fi_strerror(error.err),
                               fi_eq_strerror(&events, error.prov_errno, nullptr, nullptr, 0)));
  }
  must(size, "read an event");
  fi_info* request =
      type == FI_CONNREQ ? reinterpret_cast<fi_eq_cm_entry*>(entry.data())->info : nullptr;
  return ConnectionEvent{type,
                         Owned<fi_info>(request),
                         {entry.begin() + sizeof(fi_eq_cm_entry), entry.begin() + size}};
}

Connection::Connection(fid_fabric& fabric, fi_info& info, std::chrono::milliseconds timeout,
                       const std::atomic<bool>* stop)
    : timeout_(timeout),
      stop_(stop),
      uses_addresses_((info.domain_attr->mr_mode & FI_MR_VIRT_ADDR) != 0),
      events_(open_event_queue(fabric)),
      domain_(open_domain(fabric, info)),
      transmits_(open_completion_queue(*domain_)),
      receives_(open_completion_queue(*domain_)),
      endpoint_(opened<fid_ep>(
          "open an endpoint",
          [&](fid_ep** endpoint) { return fi_endpoint(domain_.get(), &info, endpoint, nullptr); })),
      destination_(os::SocketAddress::from(info.dest_addr, info.dest_addrlen)
                       .value_or(os::SocketAddress{})) {
  must(fi_ep_bind(endpoint_.get(), &events_->fid, 0), "bind the endpoint");
  must(fi_ep_bind(endpoint_.get(), &transmits_->fid, FI_TRANSMIT), "bind the endpoint");
  must(fi_ep_bind(endpoint_.get(), &receives_->fid, FI_RECV), "bind the endpoint");
  must(fi_enable(endpoint_.get()), "make the endpoint's queues");
}

Region& Connection::add_region(std::size_t size, bool exposed) {
  Region& region = regions_.emplace_back(Region{Bytes(std::max<std::size_t>(size, 1))});
  const std::uint64_t access =
      exposed ? FI_REMOTE_READ | FI_REMOTE_WRITE : FI_SEND | FI_RECV | FI_READ | FI_WRITE;
  region.registration =
      opened<fid_mr>("register memory (on Linux, see `ulimit -l`)", [&](fid_mr** registration) {
        return fi_mr_reg(domain_.get(), region.bytes.data(), region.bytes.size(), access, 0,
                         regions_.size(), 0, registration, nullptr);
      });
  return region;
}

RemoteRegion Connection::remote_of(const Region& region) const {
  return {uses_addresses_ ? reinterpret_cast<std::uintptr_t>(region.bytes.data()) : 0,
          fi_mr_key(region.registration.get())};
}

Bytes Connection::connect(const Bytes& data) {
  try {
    must(fi_connect(endpoint_.get(), destination_.get(), data.data(), data.size()),
         "start connecting");
    return await_connection();
  } catch (const ConnectionError& error) {
    throw ConnectionError(
        error.code, fmt::format("cannot connect to {}: {}", destination_.text(), error.what()));
  }
}

void Connection::accept(const Bytes& data) {
  must(fi_accept(endpoint_.get(), data.data(), data.size()), "accept");
  await_connection();
}

Bytes Connection::await_connection() {
  auto event = next_connection_event(*events_, os::Clock::now() + timeout_);
  if (!event)
    throw ConnectionError(FI_ETIMEDOUT, fmt::format("no answer in {} ms", timeout_.count()));
  if (event->type != FI_CONNECTED) throw ConnectionError(FI_ECONNRESET, "the peer disconnected");
  return std::move(event->data);
}

void Connection::post_receive(Region& region) {
  must(fi_recv(endpoint_.get(), region.bytes.data(), region.bytes.size(), descriptor_of(region), 0,
               nullptr),
       "post a receive");
}

void Connection::post_send(Region& region, std::size_t size) {
  must(fi_send(endpoint_.get(), region.bytes.data(), size, descriptor_of(region), 0, nullptr),
       "send");
}

void Connection::post_write(Region& region, std::size_t size, const RemoteRegion& remote) {
  must(fi_write(endpoint_.get(), region.bytes.data(), size, descriptor_of(region), 0,
                remote.address, remote.key, nullptr),
       "write");
}

void Connection::post_read(Region& region, std::size_t size, const RemoteRegion& remote) {
  must(fi_read(endpoint_.get(), region.bytes.data(), size, descriptor_of(region), 0, remote.address,
               remote.key, nullptr),
       "read");
}

// Polls for 2 ms, so that a timed transfer includes no wake-up, and then sleeps.
std::size_t Connection::await(fid_cq& queue, const char* what) {
  const os::Deadline start = os::Clock::now();
  fi_cq_msg_entry entry{};
  ssize_t result = fi_cq_read(&queue, &entry, 1);
  while (result == -FI_EAGAIN && os::Clock::now() < start + 2ms)
    result = fi_cq_read(&queue, &entry, 1);
  while (result == -FI_EAGAIN || result == -FI_ETIMEDOUT || result == -FI_EINTR) {
    // Linux's verbs provider cancels nothing when the peer disconnects, so look for the event.
    const bool ended =
        next_connection_event(*events_, start) || (stop_ != nullptr && stop_->load());
    result = fi_cq_sread(&queue, &entry, 1, nullptr, ended ? 0 : 100);
    if (result > 0 || result == -FI_EAVAIL) break;
    if (ended) throw ConnectionError(FI_ECANCELED, "the connection ended");
    if (os::Clock::now() > start + timeout_) {
      throw ConnectionError(FI_ETIMEDOUT,
                            fmt::format("a {} did not finish in {} ms", what, timeout_.count()));
    }
  }
  if (result == -FI_EAVAIL) {
    fi_cq_err_entry error[2]{};  // libfabric 2's entry is longer than that of our headers.
    must(fi_cq_readerr(&queue, error, 0), "read a completion");
    if (error->err == FI_ECANCELED) throw ConnectionError(FI_ECANCELED, "the connection ended");
    throw ConnectionError(
        error->err, fmt::format("a {} failed: {}", what,
                                fi_cq_strerror(&queue, error->prov_errno, nullptr, nullptr, 0)));
  }
  must(result, "read a completion");
  return entry.len;
}

}  // namespace ndverbs::cli
