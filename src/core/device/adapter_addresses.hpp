// The local addresses that RDMA can use, and the adapter behind each.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/device/drivers.hpp"
#include "os/address.hpp"

namespace ndverbs::core {

struct AdapterAddress {
  std::string name;  // nd- or soft-, then the interface's name. Its addresses share it.
  os::LocalAddress local;
  const Driver* driver = nullptr;
  UINT64 adapter_id = 0;

  const os::SocketAddress& address() const noexcept { return local.address; }
  bool same_adapter(const AdapterAddress& other) const noexcept {
    return driver == other.driver && adapter_id == other.adapter_id;
  }
};

// The machine at one moment.
class AdapterAddresses {
 public:
  explicit AdapterAddresses(const os::Catalog& catalog = os::system_catalog());

  // Best first: hardware, then addresses that other machines can reach, IPv4 before IPv6. Software
  // has only the addresses that no hardware has.
  const std::vector<AdapterAddress>& all() const noexcept { return devices_; }
  const std::vector<SkippedDriver>& skipped() const noexcept { return drivers_.skipped; }

  std::optional<AdapterAddress> find(const os::SocketAddress& local) const;

  // Whether a new look would choose as this one does. It asks the drivers, which is quick.
  bool is_right_about(const os::SocketAddress& local) const;

  // Each throws, naming what was asked for and what there is.
  AdapterAddress with_address(const os::SocketAddress& local) const;
  AdapterAddress toward(const os::SocketAddress& destination) const;
  AdapterAddress named(std::string_view name) const;

  // The usable addresses, for a message.
  std::string summary() const;

 private:
  void add_addresses(const Driver& driver);
  bool opens(const AdapterAddress& device);
  std::optional<AdapterAddress> describe(const Driver& driver,
                                         const os::SocketAddress& address) const;

  Drivers drivers_;
  std::vector<os::LocalAddress> interfaces_;
  std::vector<AdapterAddress> devices_;
};

}  // namespace ndverbs::core
