// Devices and their contexts. A device is one interface's addresses on one adapter.
#pragma once

#include "core/memory/protection_domain.hpp"
#include "core/queue/queue_group.hpp"
#include "core/use_count.hpp"
#include "verbs/entry.hpp"
#include "verbs/event_channel.hpp"

namespace ndverbs::verbs {

inline constexpr std::uint8_t kPort = 1;

class Context;

// Lives until the process ends.
class Device final : public ibv_device {
 public:
  // The one device of that name.
  static Device& of(const core::AdapterAddress& found);
  // Those that the machine has now.
  static std::vector<Device*> present();

  Device(const core::AdapterAddress& found, int index);

  const core::AdapterAddress& core() const noexcept { return core_; }
  int index() const noexcept { return index_; }
  __be64 guid() const noexcept;

  // The context of every rdma_cm id on this device.
  Context& shared_context();
  bool shares(const Context& context) const noexcept;

 private:
  core::AdapterAddress core_;
  int index_;
  Context* shared_context_ = nullptr;
};

// An address as a GID, in which IPv4 has IPv6's mapped form.
ibv_gid gid_of(const os::SocketAddress& address) noexcept;
ibv_mtu mtu_of(const Device& device) noexcept;

struct AsyncEvent {
  ibv_async_event event;
  UnackedEvents* unacked_events;  // Of the object that it names, if any.
};

// The inline functions of <infiniband/verbs.h> look for more entry points just before a context.
struct ExtendedTable {
  alignas(verbs_context) std::byte bytes[offsetof(verbs_context, context)];
};

class Context final : private ExtendedTable, public ibv_context {
 public:
  explicit Context(Device& owner);

  Device& owner() const noexcept { return static_cast<Device&>(*device); }

  // The adapter is open only while an object holds this. A context is rarely closed, and an
  // adapter that is closed has delivered what was sent.
  std::shared_ptr<core::QueueGroup> domain();
  ibv_pd* default_protection_domain();

  // Loses the event if there is no memory for it.
  void report(const ibv_async_event& event, UnackedEvents* unacked_events) noexcept;
  // For an object that is being destroyed.
  void settle_events(UnackedEvents& unacked_events) noexcept;
  void get_event(ibv_async_event& event);

 private:
  os::Mutex mutex_;
  core::Tracking tracking_;
  std::weak_ptr<core::QueueGroup> domain_;
  ibv_pd* default_protection_domain_ = nullptr;
  std::shared_ptr<EventChannel<AsyncEvent>> events_ = std::make_shared<EventChannel<AsyncEvent>>();
};

struct ProtectionDomain final : ibv_pd, core::UseCounted {
  explicit ProtectionDomain(Context& owner) : ibv_pd{&owner} {}
  Context& owner() const noexcept { return static_cast<Context&>(*context); }

  core::ProtectionDomain keys;
};

}  // namespace ndverbs::verbs
