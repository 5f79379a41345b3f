// The ports that this process's ids use. ND reserves a listener's port, but not the source port of
// an outgoing connection, and cannot share a port.
#pragma once

#include <map>

#include "os/address.hpp"

namespace ndverbs::verbs {

// One id's entry in the port table. Every method is called with id_mutex held.
class PortUse {
 public:
  PortUse() = default;
  PortUse(const PortUse&) = delete;
  PortUse& operator=(const PortUse&) = delete;
  ~PortUse() { clear(); }

  // RDMA_OPTION_ID_REUSEADDR: ids that all have it may share an address.
  bool is_reusable() const noexcept { return reusable_; }
  void set_reusable(bool reusable) noexcept { reusable_ = reusable; }

  bool is_used_by_another(const os::SocketAddress& address) const noexcept {
    return has_conflict(address, false);
  }
  // Throws EADDRINUSE unless this id may have `address`, shared with others only if `reuse`.
  void require_free(const os::SocketAddress& address, bool reuse) const;

  void set(const os::SocketAddress& address);
  void clear() noexcept;

 private:
  using Table = std::multimap<std::uint16_t, const PortUse*>;
  static Table& table();

  bool has_conflict(const os::SocketAddress& address, bool reuse) const noexcept;

  os::SocketAddress address_;  // Empty unless `place_` is in the table.
  Table::iterator place_;
  bool reusable_ = false;
};

}  // namespace ndverbs::verbs
