#include "soft/roce/udp/process_table.hpp"

#include <algorithm>
#include <system_error>

#include "soft/roce/packet.hpp"

namespace ndverbs::soft::roce {
namespace {

// Change the number with the layout of the file, of its locks or of a forwarded packet.
constexpr const char* kTableName = "ndverbs-roce-1";
// Slot 0 has the special QPNs, and slot 255 the multicast one.
constexpr unsigned kUsableSlots = 254;
// How long a process that was found alive is taken to be so.
constexpr Duration kAliveFor = std::chrono::milliseconds(10);

// A lock's offset is, from the top: its kind, a slot, the family, a port, and 32 bits of the host.
enum class LockKind : std::uint8_t { kSlot = 1, kAlive, kAddress, kHolder, kTcpPort, kUdpPort };
constexpr unsigned kLockKindShift = 57;
constexpr unsigned kLockSlotShift = 49;
constexpr unsigned kKeyFamilyShift = 48;
constexpr unsigned kKeyPortShift = 32;
constexpr std::uint64_t kKeyPortMask = std::uint64_t{0xffff} << kKeyPortShift;

// An IPv4 address stands for itself, and an IPv6 one is hashed by FNV-1a. The wildcard gives 0.
std::uint64_t key_of(const os::SocketAddress& address) {
  const bool is_ipv6 = address.family() == AF_INET6;
  std::uint32_t host = is_ipv6 ? 0x811c9dc5 : 0;
  for (const std::uint8_t byte : address.host_bytes()) {
    host = is_ipv6 ? (host ^ byte) * 0x01000193 : host << 8U | byte;
  }
  return std::uint64_t{is_ipv6} << kKeyFamilyShift |
         std::uint64_t{address.port()} << kKeyPortShift | (address.is_wildcard() ? 0 : host);
}

os::SharedFile::Range slot_lock(LockKind kind, Slot slot) {
  return {static_cast<std::uint64_t>(kind) << kLockKindShift | std::uint64_t{slot}
                                                                   << kLockSlotShift};
}

// A wildcard's lock covers those of all hosts.
os::SharedFile::Range address_lock(LockKind kind, const os::SocketAddress& address, Slot slot = 0) {
  return {slot_lock(kind, slot).offset | key_of(address),
          address.is_wildcard() ? std::uint64_t{1} << kKeyPortShift : 1};
}

LockKind lock_kind_of(PortSpace space) {
  return space == PortSpace::kTcp ? LockKind::kTcpPort : LockKind::kUdpPort;
}

}  // namespace

ProcessTable::ProcessTable(std::uint32_t random) {
  const auto candidate = [random](unsigned step) {
    return static_cast<Slot>(1 + (random % kUsableSlots + step) % kUsableSlots);
  };
  slot_ = candidate(0);
  try {
    file_.emplace(kTableName, kSlots * sizeof(Row));
  } catch (const std::system_error& error) {
    failure_ = error.what();
    return;
  }
  for (unsigned step = 0; step < kUsableSlots; ++step) {
    if (take_slot(candidate(step))) return;
  }
  file_.reset();
  failure_ = "this user has " + std::to_string(kUsableSlots) + " RoCE processes already";
}

// The second lock tells the others that the row is no longer a dead process's.
bool ProcessTable::take_slot(Slot slot) noexcept {
  auto taken = try_claim(slot_lock(LockKind::kSlot, slot));
  if (!taken) return false;
  for (auto& entry : row(slot)) entry = 0;
  auto alive = await_claim(slot_lock(LockKind::kAlive, slot));
  if (!alive) return false;
  slot_ = slot;
  slot_claim_ = std::move(*taken);
  alive_claim_ = std::move(*alive);
  return true;
}

std::optional<ProcessTable::Claim> ProcessTable::try_claim(os::SharedFile::Range range) noexcept {
  if (!file_) return Claim();
  if (!file_->try_lock(range)) return std::nullopt;
  return Claim(&*file_, {range});
}

std::optional<ProcessTable::Claim> ProcessTable::await_claim(os::SharedFile::Range range) noexcept {
  if (!file_) return Claim();
  if (!file_->lock(range)) return std::nullopt;
  return Claim(&*file_, {range});
}

std::optional<ProcessTable::Claim> ProcessTable::claim_address(
    const os::SocketAddress& address) noexcept {
  return try_claim(address_lock(LockKind::kAddress, address));
}

ProcessTable::Claim ProcessTable::announce_holder(const os::SocketAddress& address) noexcept {
  return await_claim(address_lock(LockKind::kHolder, address)).value_or(Claim());
}

bool ProcessTable::has_holder(const os::SocketAddress& address) const noexcept {
  return file_ && file_->is_locked(address_lock(LockKind::kHolder, address));
}

bool ProcessTable::publish(const os::SocketAddress& socket) noexcept {
  if (!file_) return false;
  for (auto& entry : row(slot_)) {
    if (entry != 0) continue;
    entry = key_of(socket);
    return true;
  }
  return false;
}

std::uint16_t ProcessTable::listed_port(std::size_t slot,
                                        const os::SocketAddress& address) const noexcept {
  if (!file_) return 0;
  for (const auto& entry : row(slot)) {
    const std::uint64_t listed = entry;
    if (listed == 0) break;
    if (((listed ^ key_of(address)) & ~kKeyPortMask) == 0) {
      return static_cast<std::uint16_t>(listed >> kKeyPortShift);
    }
  }
  return 0;
}

bool ProcessTable::has_been_used(const os::SocketAddress& address) const noexcept {
  for (std::size_t slot = 0; slot < kSlots; ++slot) {
    if (listed_port(slot, address) != 0) return true;
  }
  return false;
}

std::uint16_t ProcessTable::relay_port(Slot slot, const os::SocketAddress& address,
                                       Time now) noexcept {
  const std::uint16_t port = slot == slot_ ? 0 : listed_port(slot, address);
  if (port == 0 || port == kUdpPort) return 0;  // The latter is a former holder's.
  if (now < alive_until_[slot]) return port;
  // Anybody may have a dead process's port by now.
  if (!file_->is_locked(slot_lock(LockKind::kAlive, slot))) return 0;
  alive_until_[slot] = now + kAliveFor;
  return port;
}

// The first lock keeps other processes off the port, and the second says whose it is.
std::optional<ProcessTable::PortClaim> ProcessTable::claim_port(
    PortSpace space, const os::SocketAddress& address) noexcept {
  auto port = try_claim(address_lock(lock_kind_of(space), address));
  if (!port) return std::nullopt;
  auto owner = await_claim(address_lock(lock_kind_of(space), address, slot_));
  if (!owner) return std::nullopt;
  return PortClaim{std::move(*port), std::move(*owner)};
}

std::optional<Slot> ProcessTable::port_owner(PortSpace space, const os::SocketAddress& address,
                                             Time now) noexcept {
  for (Slot slot = 1; slot <= kUsableSlots; ++slot) {
    if (relay_port(slot, address, now) != 0 &&
        file_->is_locked(address_lock(lock_kind_of(space), address, slot))) {
      return slot;
    }
  }
  return std::nullopt;
}

}  // namespace ndverbs::soft::roce
