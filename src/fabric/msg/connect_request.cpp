#include "fabric/msg/connect_request.hpp"

#include <map>

namespace ndverbs::fabric {
namespace {

using RequestList = std::map<const fid*, std::shared_ptr<ConnectRequest>>;

// Never destroy a request with this mutex held: that may close an adapter and wait for the
// dispatcher, which takes the mutex too.
os::Mutex request_list_mutex;

RequestList& listed_requests() {
  static auto& requests = *new RequestList;
  return requests;
}

int close_request(fid* handle) {
  ConnectRequest::forget(handle);
  return 0;
}

}  // namespace

ConnectRequest::ConnectRequest(const Fabric& fabric, std::unique_ptr<core::Connector> connector)
    : fid{FI_CLASS_CONNREQ},
      fabric_(fabric),
      local_(connector->local()),
      peer_(connector->peer()),
      connector_(std::move(connector)) {
  static constinit fi_ops base_ops{sizeof(fi_ops), close_request, kUnsupported, kUnsupported,
                                   kUnsupported,   nullptr,       kUnsupported};
  ops = &base_ops;
}

std::size_t ConnectRequest::unanswered() {
  const os::Guard guard(request_list_mutex);
  return listed_requests().size();
}

fid* ConnectRequest::remember(const Fabric& fabric, std::unique_ptr<core::Connector> connector) {
  const auto request = std::make_shared<ConnectRequest>(fabric, std::move(connector));
  const os::Guard guard(request_list_mutex);
  listed_requests().emplace(request.get(), request);
  return request.get();
}

std::shared_ptr<ConnectRequest> ConnectRequest::find(const fid* handle) {
  const os::Guard guard(request_list_mutex);
  const auto found = listed_requests().find(handle);
  return found != listed_requests().end() ? found->second : nullptr;
}

void ConnectRequest::forget(const fid* handle) noexcept {
  RequestList::node_type forgotten;
  const os::Guard guard(request_list_mutex);
  forgotten = listed_requests().extract(handle);
}

void ConnectRequest::forget_all(const Fabric& fabric) noexcept {
  RequestList forgotten;
  const os::Guard guard(request_list_mutex);
  for (auto next = listed_requests().begin(); next != listed_requests().end();) {
    const auto entry = next++;
    if (&entry->second->fabric_ == &fabric) forgotten.insert(listed_requests().extract(entry));
  }
}

}  // namespace ndverbs::fabric
