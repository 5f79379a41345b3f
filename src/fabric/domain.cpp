#include "fabric/domain.hpp"

#include "base/text.hpp"
#include "core/device/known_addresses.hpp"
#include "fabric/info/addresses.hpp"
#include "fabric/memory_region.hpp"
#include "fabric/msg/completion_queue.hpp"
#include "fabric/msg/endpoint.hpp"
#include "fabric/rxm/endpoint.hpp"

namespace ndverbs::fabric {
namespace {

core::AdapterAddress device_for(const fi_info& info) {
  const char* name = info.domain_attr != nullptr ? info.domain_attr->name : nullptr;
  const os::SocketAddress source = read_address(info.src_addr, info.src_addrlen, "src_addr");
  if (!source.empty() && !source.is_wildcard()) {
    core::AdapterAddress device = core::adapter_address_of(source);
    if (name == nullptr || base::equal_ignoring_case(name, device.name)) return device;
  }
  return core::present_addresses()->named(name != nullptr ? name : "");
}

bool needs_locks(const fi_info& info) {
  return info.domain_attr == nullptr || info.domain_attr->threading != FI_THREAD_DOMAIN;
}

// A domain has no events of its own, but programs bind an event queue since other providers need
// one.
int bind_domain(fid*, fid* object, std::uint64_t flags) {
  return barrier<int>([&] {
    if (required(object, "fid").fclass != FI_CLASS_EQ)
      fail(FI_EINVAL, "a domain binds to an event queue, and nothing else");
    if ((flags & FI_REG_MR) != 0)
      fail(FI_EBADFLAGS, "FI_REG_MR is not supported: a region is ready when fi_mr_reg returns");
  });
}

}  // namespace

Domain::Domain(Fabric& fabric, const fi_info& info, void* context)
    : fid_domain{},
      fabric_(fabric),
      core_(device_for(info), needs_locks(info), core::Tracking::kOn),
      is_rdm_(info.ep_attr != nullptr && info.ep_attr->type == FI_EP_RDM),
      has_automatic_progress_(is_rdm_ && info.domain_attr != nullptr &&
                              info.domain_attr->data_progress == FI_PROGRESS_AUTO) {
  static constinit fi_ops base_ops = object_ops<Domain>(bind_domain, kUnsupported, open_domain_ops);
  static constinit fi_ops_domain domain_ops{.size = sizeof(fi_ops_domain),
                                            .av_open = kUnsupported,
                                            .cq_open = Call<&Domain::open_completion_queue>{},
                                            .endpoint = Call<&Domain::open_endpoint>{},
                                            .scalable_ep = kUnsupported,
                                            .cntr_open = kUnsupported,
                                            .poll_open = kUnsupported,
                                            .stx_ctx = kUnsupported,
                                            .srx_ctx = Call<&Domain::open_shared_receive>{},
                                            .query_atomic = FailWith<FI_EOPNOTSUPP>{},
                                            .query_collective = kUnsupported,
                                            .endpoint2 = Call<&Domain::open_endpoint_with_flags>{}};
  static fi_ops_domain rdm_ops = [] {
    fi_ops_domain table = domain_ops;
    table.av_open = Call<&Domain::open_address_vector>{};
    table.cntr_open = Call<&Domain::open_counter>{};
    table.srx_ctx = kUnsupported;
    table.query_atomic = rxm::query_atomic;
    return table;
  }();
  fid = {FI_CLASS_DOMAIN, context, &base_ops};
  ops = is_rdm_ ? &rdm_ops : &domain_ops;
  mr = registration_ops();
}

void Domain::open_completion_queue(fi_cq_attr* attributes, fid_cq** opened, void* context) {
  if (is_rdm_) {
    *opened = new rxm::CompletionQueue(*this, required(attributes, "attr"), context);
  } else {
    *opened = new CompletionQueue(*this, required(attributes, "attr"), context);
  }
}

void Domain::open_address_vector(fi_av_attr* attributes, fid_av** opened, void* context) {
  *opened =
      new rxm::AddressVector(*this, attributes != nullptr ? *attributes : fi_av_attr{}, context);
  if (attributes != nullptr && attributes->type == FI_AV_UNSPEC) attributes->type = FI_AV_TABLE;
}

void Domain::open_counter(fi_cntr_attr* attributes, fid_cntr** opened, void* context) {
  *opened = new rxm::Counter(*this, attributes != nullptr ? *attributes : fi_cntr_attr{}, context);
}

void Domain::open_shared_receive(fi_rx_attr* attributes, fid_ep** opened, void* context) {
  *opened = new SharedReceive(*this, attributes != nullptr ? *attributes : fi_rx_attr{}, context);
}

void Domain::open_endpoint(fi_info* info, fid_ep** opened, void* context) {
  const fi_ep_attr* attributes = required(info, "info").ep_attr;
  if (attributes != nullptr && attributes->type != FI_EP_UNSPEC &&
      attributes->type != (is_rdm_ ? FI_EP_RDM : FI_EP_MSG)) {
    fail(FI_EINVAL, "ep_attr->type must be {}, as in the domain's fi_info",
         is_rdm_ ? "FI_EP_RDM" : "FI_EP_MSG");
  }
  if (is_rdm_) {
    *opened = new rxm::Endpoint(*this, *info, context);
  } else {
    *opened = new Endpoint(*this, *info, context);
  }
}

int Domain::open_endpoint_with_flags(fi_info* info, fid_ep** opened, std::uint64_t flags,
                                     void* context) {
  if (flags != 0) return -FI_EBADFLAGS;
  open_endpoint(info, opened, context);
  return 0;
}

}  // namespace ndverbs::fabric
