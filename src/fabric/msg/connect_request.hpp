// The handle in an FI_CONNREQ's fi_info. A handle is looked up before it is used, so one that has
// been answered already gives an error and not a crash.
#pragma once

#include <memory>

#include "core/cm/connector.hpp"
#include "fabric/entry.hpp"

namespace ndverbs::fabric {

class Fabric;

class ConnectRequest final : public fid {
 public:
  // Returns the number of unanswered requests in the whole process.
  static std::size_t unanswered();
  // Lists a new request, which outlives its passive endpoint, as on Linux, but not `fabric`.
  static fid* remember(const Fabric& fabric, std::unique_ptr<core::Connector> connector);
  // Returns null if `handle` is not a listed request.
  static std::shared_ptr<ConnectRequest> find(const fid* handle);
  // Unlists a request. An unanswered one is rejected when its last reference is dropped.
  static void forget(const fid* handle) noexcept;
  static void forget_all(const Fabric& fabric) noexcept;

  ConnectRequest(const Fabric& fabric, std::unique_ptr<core::Connector> connector);

  const os::SocketAddress& local() const noexcept { return local_; }
  const os::SocketAddress& peer() const noexcept { return peer_; }

  // Calls `reply` with the connector. Unless that throws, the request is answered and is unlisted.
  template <class Reply>
  void answer(Reply reply) {
    const os::Guard guard(mutex_);
    if (!connector_) fail(FI_EINVAL, "the connection request has been answered already");
    reply(connector_);
    connector_.reset();
    forget(this);
  }

 private:
  const Fabric& fabric_;
  os::SocketAddress local_;
  os::SocketAddress peer_;
  os::Mutex mutex_;
  std::unique_ptr<core::Connector> connector_;
};

}  // namespace ndverbs::fabric
