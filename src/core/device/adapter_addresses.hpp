// The local addresses that RDMA can use, and the adapter behind each.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/device/drivers.hpp"
#include "os/address.hpp"

namespace ndverbs::core {

struct AdapterAddress {
  std::string name;  // nd- or soft-, then the interface's name, so several addresses may share it.
  os::LocalAddress local;
  const Driver* driver = nullptr;
  UINT64 adapter_id = 0;

  const os::SocketAddress& address() const noexcept { return local.address; }
  bool same_adapter(const AdapterAddress& other) const noexcept {
    return driver == other.driver && adapter_id == other.adapter_id;
  }
};

// A snapshot of the machine's drivers and their addresses.
class AdapterAddresses {
 public:
  explicit AdapterAddresses(const os::Catalog& catalog = os::system_catalog());

  // The addresses, best first: hardware, then those that other machines can reach, then IPv4 before
  // IPv6. The software adapter gets only the addresses that no card has.
  const std::vector<AdapterAddress>& all() const noexcept { return entries_; }
  const std::vector<SkippedDriver>& skipped() const noexcept { return drivers_.skipped; }

  std::optional<AdapterAddress> find(const os::SocketAddress& local) const;

  // Whether a new snapshot would choose the same adapter for `local`. This only asks the drivers,
  // which is much quicker than taking a snapshot.
  bool is_current_for(const os::SocketAddress& local) const;

  // These three throw if nothing matches, with a message that lists the usable addresses.
  AdapterAddress with_address(const os::SocketAddress& local) const;
  AdapterAddress toward(const os::SocketAddress& destination) const;
  AdapterAddress named(std::string_view name) const;

  // The usable addresses, as text for an error message.
  std::string summary() const;

 private:
  void add_addresses(const Driver& driver);
  bool can_open(const AdapterAddress& entry);
  std::optional<AdapterAddress> describe(const Driver& driver,
                                         const os::SocketAddress& address) const;

  Drivers drivers_;
  std::vector<os::LocalAddress> interfaces_;
  std::vector<AdapterAddress> entries_;
};

}  // namespace ndverbs::core
