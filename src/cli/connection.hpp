// One connection through libfabric's public interface, on any provider.
#pragma once

#include "os/platform.hpp"

#include <rdma/fabric.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_rma.h>

#include <atomic>
#include <list>
#include <memory>
#include <span>
#include <stdexcept>
#include <vector>

#include "os/address.hpp"
#include "os/futex.hpp"

namespace ndverbs::cli {

using Bytes = std::vector<std::uint8_t>;

struct ConnectionError : std::runtime_error {
  ConnectionError(int error, const std::string& text) : std::runtime_error(text), code(error) {}
  int code;  // A libfabric error number, positive.
};

// Throws if `result` is one of libfabric's errors. `action` completes "cannot ...".
void must(ssize_t result, std::string_view action);

struct CloseFabricObject {
  void operator()(fi_info* info) const noexcept { fi_freeinfo(info); }
  template <class Object>
  void operator()(Object* object) const noexcept {
    fi_close(&object->fid);
  }
};

template <class Object>
using Owned = std::unique_ptr<Object, CloseFabricObject>;

// Calls `open` with the address at which to store the new object, and throws if it fails.
template <class Object, class Open>
Owned<Object> opened(std::string_view action, Open open) {
  Object* object = nullptr;
  must(open(&object), action);
  return Owned<Object>(object);
}

// Resolves an address that the user typed. The default port is rping's, which `serve` shares.
os::SocketAddress parse_address(const std::string& text);

// What a provider offers between two addresses, either of which may be empty. With no name, the
// provider is ours, or on Linux the stock one where that has a device.
Owned<fi_info> find_provider(const std::string& name, const os::SocketAddress& source,
                             const os::SocketAddress& destination, fi_ep_type type = FI_EP_MSG);

Owned<fid_fabric> open_fabric(fi_info& info);
Owned<fid_domain> open_domain(fid_fabric& fabric, fi_info& info);
// Its entries are of FI_CQ_FORMAT_MSG.
Owned<fid_cq> open_completion_queue(fid_domain& domain);
Owned<fid_eq> open_event_queue(fid_fabric& fabric);

struct ConnectionEvent {
  std::uint32_t type;
  Owned<fi_info> request;
  Bytes data;
};

// Returns nothing at the deadline. An error event is thrown as ConnectionError.
std::optional<ConnectionEvent> next_connection_event(fid_eq& events, os::Deadline deadline);

struct Region {
  Bytes bytes;
  Owned<fid_mr> registration;

  std::span<std::uint8_t> first(std::size_t count) { return std::span(bytes).first(count); }
};

// Where a peer's region is.
struct RemoteRegion {
  std::uint64_t address = 0;
  std::uint64_t key = 0;
};

class Connection {
 public:
  // Waits end after `timeout`, or as soon as `stop` is set.
  Connection(fid_fabric& fabric, fi_info& info, std::chrono::milliseconds timeout,
             const std::atomic<bool>* stop = nullptr);

  // Registers a new zeroed buffer. The peer can reach it only if `exposed`.
  Region& add_region(std::size_t size, bool exposed);
  RemoteRegion remote_of(const Region& region) const;

  // Returns the peer's connection data.
  Bytes connect(const Bytes& data);
  void accept(const Bytes& data);

  void post_receive(Region& region);
  void post_send(Region& region, std::size_t size);
  void post_write(Region& region, std::size_t size, const RemoteRegion& remote);
  void post_read(Region& region, std::size_t size, const RemoteRegion& remote);

  // Returns the length of the message.
  std::size_t await_receive() { return await(*receives_, "receive"); }
  void await_transmit() { await(*transmits_, "transfer"); }

 private:
  Bytes await_connection();
  std::size_t await(fid_cq& queue, const char* what);

  std::chrono::milliseconds timeout_;
  const std::atomic<bool>* stop_;
  bool uses_addresses_;
  Owned<fid_eq> events_;
  Owned<fid_domain> domain_;
  Owned<fid_cq> transmits_;
  Owned<fid_cq> receives_;
  std::list<Region> regions_;
  Owned<fid_ep> endpoint_;
  os::SocketAddress destination_;
};

}  // namespace ndverbs::cli
