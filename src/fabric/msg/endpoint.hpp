// An FI_EP_MSG endpoint. Set-up is in endpoint.cpp, connecting in endpoint_connect.cpp, and the
// data path in transfer.hpp.
#pragma once

#include <optional>

#include "core/cm/connection.hpp"
#include "fabric/event_queue.hpp"
#include "fabric/msg/completion_queue.hpp"
#include "fabric/msg/connect_request.hpp"
#include "fabric/msg/shared_receive.hpp"

namespace ndverbs::fabric {

// The endpoint state that the data path reads. fi_enable fixes all of it except default_flags.
struct DataPath {
  core::QueueSizes sizes;
  std::size_t max_length;
  bool has_immediates;
  ULONG more_flag;  // The ND flag for FI_MORE, or 0 unless the adapter batches sends.
  std::uint64_t default_flags = 0;             // For the calls that take no flags.
  std::uint64_t forced_flags = FI_COMPLETION;  // 0 with FI_SELECTIVE_COMPLETION.
  // The longest fi_send or fi_write that may take the fast path, or 0 if the default flags rule it
  // out.
  std::size_t max_plain_send = 0;
  std::optional<core::QueuePair> queue_pair;

  void note_flags() noexcept {
    const std::uint64_t flags =
        (default_flags | forced_flags) &
        (FI_COMPLETION | FI_INJECT | FI_FENCE | FI_MORE | kPeerLevels | kUnsupportedLevels);
    max_plain_send = flags == FI_COMPLETION ? max_length : 0;
  }
};

class Endpoint final : public fid_ep, private core::Connection::Observer {
 public:
  using Handle = fid_ep;

  Endpoint(Domain& domain, const fi_info& info, void* context);
  ~Endpoint();

  const Domain& domain() const noexcept { return *domain_; }
  // No credits with a shared receive queue: another connection could use the receive.
  bool counts_credits() const noexcept {
    return domain_->send_credits != nullptr && !shared_receive_;
  }

  DataPath path;
  Credits credits;

 private:
  static int close(struct fid* handle) noexcept;
  void release_resources() noexcept;
  void bind(struct fid* object, std::uint64_t flags);
  void bind_completion_queue(struct fid& handle, std::uint64_t flags);
  int control(int command, void* argument);
  int get_option(int level, int name, void* value, std::size_t* length);
  int set_option(int level, int name, const void* value, std::size_t length);
  void enable();

  static fi_ops_cm* connection_ops() noexcept;
  bool has_begun() const noexcept { return connection_ && !connection_->is_idle(); }
  void take_handle(struct fid& handle);
  void set_name(void* address, std::size_t length);
  int get_name(void* address, std::size_t* length);
  int get_peer(void* address, std::size_t* length);
  void connect(const void* address, const void* data, std::size_t length);
  void accept(const void* data, std::size_t length);
  void shutdown(std::uint64_t flags);
  void on_connected(const core::PeerParams& reply) noexcept override;
  void on_failed(HRESULT status, const core::PeerParams& rejection) noexcept override;
  void on_ended(HRESULT cause) noexcept override;
  Event& next_event(core::Bytes frame) noexcept;

  UseRef<Domain> domain_;
  UseRef<EventQueue> events_;
  UseRef<CompletionQueue> transmit_queue_;
  UseRef<CompletionQueue> receive_queue_;
  UseRef<SharedReceive> shared_receive_;
  os::Mutex mutex_;  // Guards set-up calls against each other.
  std::uint64_t caps_;
  std::uint64_t receive_flags_;
  os::SocketAddress local_;
  os::SocketAddress peer_;
  std::unique_ptr<core::Connector> bound_;  // From fi_setname, until fi_connect.
  std::shared_ptr<ConnectRequest> request_;
  bool needs_shared_receive_;
  bool enable_failed_ = false;
  Events spare_events_;
  std::optional<core::Connection> connection_;  // Made by fi_enable.
};

}  // namespace ndverbs::fabric
