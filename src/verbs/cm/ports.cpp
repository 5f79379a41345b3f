#include "verbs/cm/ports.hpp"

#include <algorithm>

#include "core/error.hpp"

namespace ndverbs::verbs {

// The table is never destroyed, since a program's own destructors may still destroy ids.
PortUse::Table& PortUse::table() {
  alignas(Table) static std::byte storage[sizeof(Table)];
  static auto* const ports = new (storage) Table;
  return *ports;
}

bool PortUse::has_conflict(const os::SocketAddress& address, bool reuse) const noexcept {
  const auto [first, end] = table().equal_range(address.port());
  return std::any_of(first, end, [&](const Table::value_type& entry) {
    const PortUse& other = *entry.second;
    const os::SocketAddress& taken = other.address_;
    return &other != this && !(reuse && other.reusable_) && taken.family() == address.family() &&
           (taken.is_wildcard() || address.is_wildcard() || taken.same_host(address));
  });
}

void PortUse::require_free(const os::SocketAddress& address, bool reuse) const {
  if (has_conflict(address, reuse)) {
    core::fail(EADDRINUSE, "cannot use {}: another id of this program has that port",
               address.text());
  }
}

void PortUse::set(const os::SocketAddress& address) {
  clear();
  if (address.port() == 0) return;
  place_ = table().emplace(address.port(), this);
  address_ = address;
}

void PortUse::clear() noexcept {
  if (!std::exchange(address_, {}).empty()) table().erase(place_);
}

}  // namespace ndverbs::verbs
