#include "verbs/ibv/context.hpp"

#include <algorithm>
#include <deque>

#include "core/device/known_addresses.hpp"
#include "os/module.hpp"
#include "verbs/ibv/data_path.hpp"
#include "verbs/ibv/queue_pair.hpp"
#include "verbs/unsupported.hpp"

namespace ndverbs::verbs {
namespace {

os::Mutex device_list_mutex;

}  // namespace

void refuse_without_software_roce(std::string_view what) {
  unsupported(what,
              "connect an IBV_QPT_RC with rdma_cm (perftest: -R), or use software RoCE "
              "(NDVERBS_SOFT=roce) on an address that no card has");
}

Device& Device::of(const core::AdapterAddress& found) {
  static auto& known = []() -> auto& {
    os::pin_own_module();
    return *new std::deque<Device>;
  }();
  const os::Guard guard(device_list_mutex);
  for (Device& device : known) {
    if (device.core_.name == found.name && device.core_.same_adapter(found)) return device;
  }
  return known.emplace_back(found, static_cast<int>(known.size()));
}

std::vector<Device*> Device::present() {
  std::vector<Device*> devices;
  const auto machine = core::present_addresses();
  for (const core::AdapterAddress& found : machine->all()) {
    Device* device = &of(found);
    if (std::ranges::find(devices, device) == devices.end()) devices.push_back(device);
  }
  return devices;
}

Device::Device(const core::AdapterAddress& found, int index)
    : ibv_device{}, core_(found), index_(index) {
  const core::Traits traits = core::Adapter::open(found)->traits();
  has_verbs_queue_pairs_ = traits.has_verbs_queue_pairs;
  const bool iwarp = traits.may_be_iwarp();
  node_type = iwarp ? IBV_NODE_RNIC : IBV_NODE_CA;
  transport_type = iwarp ? IBV_TRANSPORT_IWARP : IBV_TRANSPORT_IB;
  found.name.copy(name, sizeof name - 1);
  found.name.copy(dev_name, sizeof dev_name - 1);
}

// ND's adapter id is the card's GUID on some drivers, and the only identifier on the others.
__be64 Device::guid() const noexcept {
  return core_.adapter_id +
         (core_.driver->is_software() ? static_cast<std::uint64_t>(index_ + 1) << 56 : 0);
}

Context& Device::shared_context() {
  const os::Guard guard(device_list_mutex);
  if (shared_context_ == nullptr) shared_context_ = new Context(*this);
  return *shared_context_;
}

bool Device::shares(const Context& context) const noexcept {
  const os::Guard guard(device_list_mutex);
  return &context == shared_context_;
}

Context::Context(Device& owner) : ExtendedTable{}, ibv_context{} {
  abi_compat = __VERBS_ABI_IS_EXTENDED;
  // NOLINTBEGIN(clang-analyzer-security.ArrayBound): ExtendedTable lies there.
  verbs_context& table = *verbs_get_ctx(this);
  set_unsupported(table);
  table.create_qp_ex = create_qp_ex;
  table.create_cq_ex = create_cq_ex;
  // NOLINTEND(clang-analyzer-security.ArrayBound)
  device = &owner;
  cmd_fd = -1;
  async_fd = events_->fd();
  num_comp_vectors = 1;
  tracking_ = set_data_path(ops, core::Adapter::open(owner.core())->traits());
}

std::shared_ptr<core::QueueGroup> Context::group() {
  const os::Guard guard(mutex_);
  auto open = group_.lock();
  if (!open) group_ = open = std::make_shared<core::QueueGroup>(owner().core(), true, tracking_);
  return open;
}

ibv_pd* Context::default_protection_domain() {
  const os::Guard guard(mutex_);
  if (default_protection_domain_ == nullptr)
    default_protection_domain_ = new ProtectionDomain(*this);
  return default_protection_domain_;
}

void Context::report(const ibv_async_event& event, UnackedEvents* unacked_events) noexcept {
  try {
    std::list<AsyncEvent> one{{event, unacked_events}};
    const os::Guard guard(event_mutex);
    // Every queue pair reports IBV_EVENT_DEVICE_FATAL, so an unread one is replaced.
    if (unacked_events == nullptr)
      events_->withdraw([](const AsyncEvent& unread) { return unread.unacked_events == nullptr; });
    events_->put(one);
  } catch (const std::exception&) {
    core::report_exception();
  }
}

void Context::settle_events(UnackedEvents& unacked_events) noexcept {
  os::Lock lock(event_mutex);
  events_->withdraw(
      [&](const AsyncEvent& unread) { return unread.unacked_events == &unacked_events; });
  unacked_events.await_all(lock);
}

void Context::get_event(ibv_async_event& event) {
  const auto events = events_;
  os::Lock lock(event_mutex);
  const AsyncEvent oldest = events->take(lock).front();
  if (oldest.unacked_events != nullptr) oldest.unacked_events->issue();
  event = oldest.event;
}

}  // namespace ndverbs::verbs

using namespace ndverbs;
using namespace ndverbs::verbs;

ibv_device** ibv_get_device_list(int* count) {
  if (count != nullptr) *count = 0;
  return returning_pointer([&] {
    const std::vector<Device*> devices = Device::present();
    auto** list = new ibv_device*[devices.size() + 1]();
    std::ranges::copy(devices, list);
    if (count != nullptr) *count = static_cast<int>(devices.size());
    return list;
  });
}

void ibv_free_device_list(ibv_device** list) { delete[] list; }

const char* ibv_get_device_name(ibv_device* device) { return device->name; }

__be64 ibv_get_device_guid(ibv_device* device) { return static_cast<Device*>(device)->guid(); }

int ibv_get_device_index(ibv_device* device) { return static_cast<Device*>(device)->index(); }

ibv_context* ibv_open_device(ibv_device* device) {
  return returning_pointer([&] { return new Context(ours<Device>(device)); });
}

int ibv_close_device(ibv_context* context) {
  if (core::leaves_objects_alone()) return 0;
  return returning_minus_one([&] {
    auto& closing = ours<Context>(context);
    if (!closing.owner().shares(closing)) delete &closing;
  });
}

int ibv_get_async_event(ibv_context* context, ibv_async_event* event) {
  return returning_minus_one(
      [&] { ours<Context>(context).get_event(core::required(event, "event")); });
}

void ibv_ack_async_event(ibv_async_event* event) {
  if (core::leaves_objects_alone()) return;
  const os::Guard guard(event_mutex);
  if (event->event_type == IBV_EVENT_QP_LAST_WQE_REACHED) {
    static_cast<QueuePair*>(event->element.qp)->unacked_events.acknowledge(1);
  } else if (event->event_type == IBV_EVENT_SRQ_LIMIT_REACHED) {
    static_cast<SharedReceiveQueue*>(event->element.srq)->unacked_events.acknowledge(1);
  }
}

// A device has no files in sysfs. ibv_devinfo asks for its board's name there.
int ibv_read_sysfs_file(const char*, const char*, char*, std::size_t) {
  os::set_program_errno(ENOENT);
  return -1;
}

// There is no fork on Windows, and the software adapter pins no memory.
int ibv_fork_init() { return 0; }

ibv_fork_status ibv_is_fork_initialized() { return IBV_FORK_UNNEEDED; }
