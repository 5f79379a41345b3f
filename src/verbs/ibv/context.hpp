// Devices and their contexts. A device is one interface's addresses on one adapter.
#pragma once

#include <unordered_map>

#include "core/memory/protection_domain.hpp"
#include "core/queue/queue_group.hpp"
#include "core/use_count.hpp"
#include "verbs/entry.hpp"
#include "verbs/event_channel.hpp"

namespace ndverbs::verbs {

inline constexpr std::uint8_t kPort = 1;

class Context;
class QueuePair;

// Fails with EOPNOTSUPP, for something that only software RoCE has.
[[noreturn]] void refuse_without_software_roce(std::string_view what);

// A device lives until the process ends.
class Device final : public ibv_device {
 public:
  // Returns the one Device for this name and adapter, and creates it on first use.
  static Device& of(const core::AdapterAddress& found);
  // Returns the devices that the machine has now.
  static std::vector<Device*> present();

  Device(const core::AdapterAddress& found, int index);

  const core::AdapterAddress& core() const noexcept { return core_; }
  int index() const noexcept { return index_; }
  __be64 guid() const noexcept;
  bool has_verbs_queue_pairs() const noexcept { return has_verbs_queue_pairs_; }
  void require_verbs_queue_pairs(std::string_view what) const {
    if (!has_verbs_queue_pairs_) refuse_without_software_roce(what);
  }

  // Returns the context that all rdma_cm ids on this device share.
  Context& shared_context();
  bool shares(const Context& context) const noexcept;

  // Those that ibv_create_qp made, for an rdma_connect that names one by number. Under id_mutex.
  std::unordered_map<std::uint32_t, QueuePair*> queue_pairs;

 private:
  core::AdapterAddress core_;
  int index_;
  bool has_verbs_queue_pairs_;
  Context* shared_context_ = nullptr;
};

ibv_mtu mtu_of(const Device& device) noexcept;

struct AsyncEvent {
  ibv_async_event event;
  UnackedEvents* unacked_events;  // The count of the object that the event names, or null.
};

// The inline functions of <infiniband/verbs.h> look for more entry points just before a context.
struct ExtendedTable {
  alignas(verbs_context) std::byte bytes[offsetof(verbs_context, context)];
};

class Context final : private ExtendedTable, public ibv_context {
 public:
  explicit Context(Device& owner);

  Device& owner() const noexcept { return static_cast<Device&>(*device); }

  // The adapter stays open only while some object holds the returned group. The context does not
  // hold it: programs rarely close a context, and closing the adapter is what delivers the last
  // sends.
  std::shared_ptr<core::QueueGroup> group();
  ibv_pd* default_protection_domain();

  // Queues an asynchronous event, or drops it if there is no memory.
  void report(const ibv_async_event& event, UnackedEvents* unacked_events) noexcept;
  // Withdraws the unread events of an object that is being destroyed, and waits until the rest are
  // acknowledged.
  void settle_events(UnackedEvents& unacked_events) noexcept;
  void get_event(ibv_async_event& event);

 private:
  os::Mutex mutex_;
  core::Tracking tracking_;
  std::weak_ptr<core::QueueGroup> group_;
  ibv_pd* default_protection_domain_ = nullptr;
  std::shared_ptr<EventChannel<AsyncEvent>> events_ = std::make_shared<EventChannel<AsyncEvent>>();
};

struct ProtectionDomain final : ibv_pd, core::UseCounted {
  explicit ProtectionDomain(Context& owner) : ibv_pd{&owner} {}
  Context& owner() const noexcept { return static_cast<Context&>(*context); }

  core::ProtectionDomain keys;
};

}  // namespace ndverbs::verbs
