#pragma once

#include <map>
#include <optional>

#include "core/cm/listener.hpp"
#include "core/device/queue_sizes.hpp"
#include "fabric/event_queue.hpp"

namespace ndverbs::fabric {

class PassiveEndpoint final : public fid_pep {
 public:
  using Handle = fid_pep;

  PassiveEndpoint(Fabric& fabric, const fi_info& info, void* context);
  ~PassiveEndpoint();

  // Returns null unless `handle` is an open passive endpoint.
  static PassiveEndpoint* find(struct fid* handle);

  // Gives up the bound address, for an endpoint that was opened with this as its handle.
  os::SocketAddress surrender_address();

 private:
  void bind(struct fid* queue, std::uint64_t flags);
  int control(int command, void* argument);
  void set_name(void* address, std::size_t length);
  int get_name(void* address, std::size_t* length);
  void listen();

  void bind_address(const os::SocketAddress& address);
  void on_removal();
  void on_request(const core::AdapterAddress& device, std::unique_ptr<core::Connector> connector);
  const core::QueueSizes& sizes_on(const core::AdapterAddress& device,
                                   const core::Adapter& adapter);

  UseRef<Fabric> fabric_;
  UseRef<EventQueue> events_;
  Info info_;
  os::Mutex mutex_;
  ULONG backlog_ = 0;
  bool listening_ = false;
  std::map<std::string, core::QueueSizes> sizes_by_device_;
  os::SocketAddress address_;
  std::optional<core::Listener> listener_;
};

}  // namespace ndverbs::fabric
