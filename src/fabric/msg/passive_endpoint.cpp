#include "fabric/msg/passive_endpoint.hpp"

#include <set>

#include "core/cm/request_limit.hpp"
#include "fabric/connection_data.hpp"
#include "fabric/info/info_builder.hpp"
#include "fabric/msg/connect_request.hpp"
#include "fabric/options.hpp"
#include "fabric/provider.hpp"

namespace ndverbs::fabric {
namespace {

// The handle in an fi_info may be a freed connection request, so its fclass cannot be read. Passive
// endpoints are recognised by this set instead.
os::Mutex open_passives_mutex;

std::set<const fid*>& open_passives() {
  static auto& handles = *new std::set<const fid*>;
  return handles;
}

int reject_request(fid_pep*, fid* handle, const void* data, std::size_t length) {
  return barrier<int>([&] {
    const FramedData framed(data, length);
    const auto request = ConnectRequest::find(handle);
    if (!request) fail(FI_EINVAL, "the handle is no connection request that awaits an answer");
    request->answer([&](auto& connector) { connector->reject(framed.bytes()); });
  });
}

int get_passive_option(fid*, int level, int name, void* value, std::size_t* length) {
  if (level != FI_OPT_ENDPOINT || name != FI_OPT_CM_DATA_SIZE) return -FI_ENOPROTOOPT;
  return write_option(kMaxConnectionData, value, length);
}

}  // namespace

PassiveEndpoint::PassiveEndpoint(Fabric& fabric, const fi_info& info, void* context)
    : fid_pep{}, fabric_(fabric), info_(copy_info(info)) {
  static constinit fi_ops base_ops = object_ops<PassiveEndpoint>(Call<&PassiveEndpoint::bind>{},
                                                                 Call<&PassiveEndpoint::control>{});
  static constinit fi_ops_ep option_ops =
      endpoint_ops(get_passive_option, FailWith<FI_ENOPROTOOPT>{});
  static constinit fi_ops_cm connection_ops{.size = sizeof(fi_ops_cm),
                                            .setname = Call<&PassiveEndpoint::set_name>{},
                                            .getname = Call<&PassiveEndpoint::get_name>{},
                                            .getpeer = kUnsupported,
                                            .connect = kUnsupported,
                                            .listen = Call<&PassiveEndpoint::listen>{},
                                            .accept = kUnsupported,
                                            .reject = reject_request,
                                            .shutdown = kUnsupported,
                                            .join = kUnsupported};
  fid = {FI_CLASS_PEP, context, &base_ops};
  ops = &option_ops;
  cm = &connection_ops;
  address_ = os::SocketAddress::wildcard(info.addr_format == FI_SOCKADDR_IN6 ? AF_INET6 : AF_INET);
  if (info.src_addr != nullptr)
    bind_address(read_address(info.src_addr, info.src_addrlen, "src_addr"));
  const os::Guard guard(open_passives_mutex);
  open_passives().insert(&fid);
}

PassiveEndpoint* PassiveEndpoint::find(struct fid* handle) {
  const os::Guard guard(open_passives_mutex);
  return open_passives().contains(handle) ? &object_of<PassiveEndpoint>(handle) : nullptr;
}

PassiveEndpoint::~PassiveEndpoint() {
  {
    const os::Guard guard(open_passives_mutex);
    open_passives().erase(&fid);
  }
  listener_.reset();
  if (!events_) return;
  for (const Event& unread : events_->withdraw(fid)) {
    if (unread.info) ConnectRequest::forget(unread.info->handle);
  }
}

void PassiveEndpoint::bind_address(const os::SocketAddress& address) {
  if (listening_) fail(FI_EOPBADSTATE, "the passive endpoint is listening already");
  listener_.emplace(
      address,
      [this](const core::AdapterAddress& device, auto connector) {
        on_request(device, std::move(connector));
      },
      [this] { on_removal(); });
  address_ = listener_->address();
}

os::SocketAddress PassiveEndpoint::surrender_address() {
  const os::Guard guard(mutex_);
  if (listening_)
    fail(FI_EOPBADSTATE, "a listening passive endpoint cannot be an endpoint's handle");
  listener_.reset();
  return address_;
}

void PassiveEndpoint::bind(struct fid* queue, std::uint64_t) {
  const os::Guard guard(mutex_);
  if (required(queue, "fid").fclass != FI_CLASS_EQ || events_) {
    fail(FI_EINVAL, "a passive endpoint binds to one event queue, and nothing else");
  }
  events_.bind(object_of<EventQueue>(queue));
}

int PassiveEndpoint::control(int command, void* argument) {
  if (command != FI_BACKLOG) return -FI_ENOSYS;
  const os::Guard guard(mutex_);
  backlog_ = std::max(required(static_cast<int*>(argument), "arg"), 0);
  return 0;
}

void PassiveEndpoint::set_name(void* address, std::size_t length) {
  const os::Guard guard(mutex_);
  bind_address(read_address(&required(static_cast<char*>(address), "addr"), length, "addr"));
}

int PassiveEndpoint::get_name(void* address, std::size_t* length) {
  const os::Guard guard(mutex_);
  return write_address(address_, address, length);
}

void PassiveEndpoint::listen() {
  const os::Guard guard(mutex_);
  if (!events_) fail(FI_ENOEQ, "fi_listen needs an event queue: call fi_pep_bind first");
  if (!listener_) bind_address(address_);
  listener_->listen(backlog_);
  listening_ = true;
}

// A wildcard listener may get a request on a smaller adapter than the one that its fi_info
// describes, so queue sizes are found for each adapter.
const core::QueueSizes& PassiveEndpoint::sizes_on(const core::AdapterAddress& device,
                                                  const core::Adapter& adapter) {
  if (const auto known = sizes_by_device_.find(device.name); known != sizes_by_device_.end()) {
    return known->second;
  }
  const core::QueueSizes listed = sizes_in(info_.get());
  const core::QueueSizes defaults = default_sizes();
  core::QueueSizes chosen = listed;
  for (const core::SizeField field : core::kSizeFields) {
    if (chosen.*field == defaults.*field) chosen.*field = 0;
  }
  const char* own_name = info_->domain_attr != nullptr ? info_->domain_attr->name : nullptr;
  const bool own = own_name != nullptr && device.name == own_name;
  return sizes_by_device_[device.name] =
             own ? listed : sizes_that_open(adapter, chosen).value_or(listed);
}

void PassiveEndpoint::on_request(const core::AdapterAddress& device,
                                 std::unique_ptr<core::Connector> connector) {
  if (!core::has_room_for_request(ConnectRequest::unanswered())) return;
  InfoBuilder builder(*info_);
  builder.set_device(device, *connector->adapter());
  builder.set_sizes(sizes_on(device, *connector->adapter()));
  builder.route = {connector->local(), connector->peer()};
  const core::Bytes data = unframed(connector->peer_params().data());

  Events events(1);
  events.front() = {FI_CONNREQ, &fid, builder.publish(), {data.begin(), data.end()}};
  events.front().info->handle = ConnectRequest::remember(*fabric_, std::move(connector));
  events_->push_first_of(events);
}

void PassiveEndpoint::on_removal() {
  Events events(1);
  events.front().source = &fid;
  events.front().error = FI_ENODEV;
  events.front().status = spi::kDeviceRemoved;
  events_->push_first_of(events);
}

}  // namespace ndverbs::fabric
