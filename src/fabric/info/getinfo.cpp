#include "fabric/info/getinfo.hpp"

#include <algorithm>
#include <map>

#include "base/text.hpp"
#include "core/device/known_addresses.hpp"
#include "core/device/software_notice.hpp"
#include "fabric/entry.hpp"
#include "fabric/info/hints.hpp"
#include "fabric/provider.hpp"

namespace ndverbs::fabric {
namespace {

struct Candidate {
  core::AdapterAddress device;
  Route route;
};

// Returns the adapters that can serve a route, each with the source address filled in. `devices`
// caches the machine's addresses for one query, and is filled only when a route names no address.
std::vector<Candidate> candidates_for(const Route& route, int family,
                                      std::shared_ptr<const core::AdapterAddresses>& devices) {
  const os::SocketAddress& source = route.source;
  if (!source.empty() && !source.is_wildcard()) return {{core::adapter_address_of(source), route}};
  if (!route.destination.empty()) {
    const core::AdapterAddress device = core::adapter_address_toward(route.destination);
    return {{device, {device.address().with_port(source.port()), route.destination}}};
  }
  if (!source.empty()) family = source.family();
  if (!devices) devices = core::present_addresses();
  std::vector<Candidate> found;
  for (const core::AdapterAddress& device : devices->all()) {
    if (family != AF_UNSPEC && device.address().family() != family) continue;
    const auto listed = [&](const Candidate& other) { return other.device.name == device.name; };
    if (source.empty()) {
      found.push_back({device, {device.address()}});
    } else if (std::ranges::none_of(found, listed)) {
      found.push_back({device, route});
    }
  }
  if (found.empty()) fail(FI_ENODATA, "no adapter suits addr_format; {}", devices->summary());
  return found;
}

// A utility provider, such as ofi_rxm, builds on FI_EP_MSG alone.
std::vector<fi_ep_type> endpoint_types(const Query& query) {
  const fi_ep_attr* hint = query.hints != nullptr ? query.hints->ep_attr : nullptr;
  if ((query.flags & libfabric::kCoreProvOnly) != 0) return {FI_EP_MSG};
  if (hint == nullptr || hint->type == FI_EP_UNSPEC) return {FI_EP_MSG, FI_EP_RDM};
  return {hint->type == FI_EP_RDM ? FI_EP_RDM : FI_EP_MSG};
}

class Search {
 public:
  explicit Search(const Query& query) : query_(query) {}

  void run() {
    attempt([this] {
      const std::vector<Route> routes = routes_of(query_);
      const int family = family_of_format(query_.hints != nullptr ? query_.hints->addr_format : 0);
      const std::vector<fi_ep_type> types = endpoint_types(query_);
      std::shared_ptr<const core::AdapterAddresses> devices;
      for (const Route& route : routes) {
        attempt([&] {
          for (const Candidate& candidate : candidates_for(route, family, devices)) {
            for (const fi_ep_type type : types) attempt([&] { consider(candidate, type); });
          }
        });
      }
    });
  }

  // Returns the list of results, those of FI_EP_MSG first, or null if nothing was found.
  fi_info* release() {
    std::ranges::stable_partition(
        found_, [](const Info& info) { return info->ep_attr->type == FI_EP_MSG; });
    fi_info* first = nullptr;
    for (; !found_.empty(); found_.pop_back()) {
      found_.back()->next = first;
      first = found_.back().release();
    }
    return first;
  }

  std::string reason() const {
    if (!reason_.empty()) return reason_;
    return fmt::format(
        "unsupported hint: domain_attr->name is '{}'; the addresses asked for have{}",
        query_.hints->domain_attr->name, other_names_);
  }

 private:
  // Runs a step and records its failure, so that one bad address or adapter does not hide the rest.
  template <class Step>
  void attempt(Step step) {
    try {
      step();
    } catch (const core::Error& error) {
      if (reason_.empty()) reason_ = error.what();
      base::log(base::LogLevel::kDebug, "skipped: {}", error.what());
    }
  }

  void consider(const Candidate& candidate, fi_ep_type type) {
    const fi_info* hints = query_.hints;
    const char* name =
        hints != nullptr && hints->domain_attr != nullptr ? hints->domain_attr->name : nullptr;
    if (name != nullptr && !base::equal_ignoring_case(name, candidate.device.name)) {
      const std::string other =
          fmt::format(" {} ({})", candidate.device.name, candidate.device.address().host());
      if (!other_names_.ends_with(other)) other_names_ += other;
      return;
    }
    if (name != nullptr && candidate.device.driver->is_software()) core::note_software_wanted();
    const std::shared_ptr<core::Adapter> adapter = core::Adapter::open(candidate.device);
    std::optional<core::QueueSizes>& sizes = sizes_[adapter];
    InfoBuilder builder(candidate.device, *adapter, query_.version);
    if (type == FI_EP_RDM) builder.make_rdm();
    apply_hints(builder, hints, query_.version);
    builder.route = candidate.route;
    if (type == FI_EP_RDM) {
      builder.set_sizes(rdm_sizes(sizes_in(hints)));
      found_.push_back(builder.publish());
      return;
    }
    const bool shared = builder.endpoint.rx_ctx_cnt == FI_SHARED_CONTEXT;
    core::QueueSizes chosen = sizes_in(hints);
    if (shared) chosen.rx_depth = 1;
    if (!sizes) sizes = sizes_that_open(*adapter, chosen);
    if (!sizes) {
      const auto asked = core::with_defaults(*adapter, chosen, default_sizes());
      fail(FI_ENODATA, "unsupported hint: tx_attr and rx_attr: {}",
           core::describe_refusal(*adapter, asked));
    }
    builder.set_sizes(*sizes);
    if (shared) builder.rx.size = shared_receive_sizes(*adapter, sizes_in(hints)).rx_depth;
    found_.push_back(builder.publish());
  }

  const Query& query_;
  // Caches each adapter's queue sizes, and keeps it open from one of its addresses to the next.
  std::map<std::shared_ptr<core::Adapter>, std::optional<core::QueueSizes>> sizes_;
  std::vector<Info> found_;
  std::string reason_;
  std::string other_names_;
};

// Every provider sees every query, so a mismatch is worth a warning only if the program named us.
bool asks_for_us(const Query& query) {
  const fi_info* hints = query.hints;
  return (query.flags & libfabric::kCoreProvOnly) == 0 && hints != nullptr &&
         hints->fabric_attr != nullptr && hints->fabric_attr->prov_name != nullptr;
}

}  // namespace

int get_info(const Query& query, fi_info*& found) {
  Search search(query);
  search.run();
  found = search.release();
  if (found != nullptr) return 0;
  base::log(asks_for_us(query) ? base::LogLevel::kWarn : base::LogLevel::kInfo, "{}",
            search.reason());
  return -FI_ENODATA;
}

}  // namespace ndverbs::fabric
