// What one user's processes must know of each other to share UDP port 4791.
#pragma once

#include <atomic>
#include <optional>
#include <utility>

#include "os/address.hpp"
#include "os/shared_file.hpp"
#include "soft/time.hpp"

namespace ndverbs::soft::roce {

// Names a process. It is the top byte of each of its QPNs and communication ids.
using Slot = std::uint8_t;

constexpr Slot slot_of_qpn(std::uint32_t qpn) { return static_cast<Slot>(qpn >> 16U); }
constexpr Slot slot_of_id(std::uint32_t id) { return static_cast<Slot>(id >> 24U); }

// RDMA_PS_TCP and RDMA_PS_UDP.
enum class PortSpace : std::uint8_t { kTcp, kUdp };

// Whatever a process owns is a lock in a shared file, so nothing of a dead one needs clearing and
// nobody waits for an answer. The file's contents give each slot's addresses and relay ports.
// Without the file or a free slot, every claim succeeds and no other process is seen.
class ProcessTable {
  struct Unlock {
    os::SharedFile::Range range;
    void operator()(os::SharedFile* file) const noexcept { file->unlock(range); }
  };

 public:
  // Null in a table that is not shared.
  using Claim = std::unique_ptr<os::SharedFile, Unlock>;
  struct PortClaim {
    Claim port;
    Claim owner;
  };

  // `random` chooses the slot, so that a new process seldom gets the packets of a dead one.
  explicit ProcessTable(std::uint32_t random);

  Slot slot() const { return slot_; }
  // Why this process can share no address, or empty.
  const std::string& failure() const { return failure_; }

  // The sole right to bind port 4791 on the address. Empty if another process has it.
  std::optional<Claim> claim_address(const os::SocketAddress& address) noexcept;
  // Says that the bind has succeeded, and so that the port is in this user's hands.
  Claim announce_holder(const os::SocketAddress& address) noexcept;
  bool has_holder(const os::SocketAddress& address) const noexcept;

  // Lists the socket on which we receive at its address. False if there is no room.
  bool publish(const os::SocketAddress& socket) noexcept;
  // Whether any process, alive or not, has listed the address.
  bool has_been_used(const os::SocketAddress& address) const noexcept;
  // The UDP port on which another process takes forwarded packets for the address, or 0.
  std::uint16_t relay_port(Slot slot, const os::SocketAddress& address, Time now) noexcept;

  // Empty if another process has the port on an address that overlaps. We must not have it.
  std::optional<PortClaim> claim_port(PortSpace space, const os::SocketAddress& address) noexcept;
  // The other process that has the port, and takes forwarded packets for the address.
  std::optional<Slot> port_owner(PortSpace space, const os::SocketAddress& address,
                                 Time now) noexcept;

 private:
  static constexpr std::size_t kSlots = 256;
  // Each entry is an address's key with a UDP port. The first zero ends the row.
  using Row = std::array<std::atomic<std::uint64_t>, 64>;

  bool take_slot(Slot slot) noexcept;
  std::optional<Claim> try_claim(os::SharedFile::Range range) noexcept;
  std::optional<Claim> await_claim(os::SharedFile::Range range) noexcept;
  Row& row(std::size_t slot) const noexcept { return static_cast<Row*>(file_->data())[slot]; }
  std::uint16_t listed_port(std::size_t slot, const os::SocketAddress& address) const noexcept;

  std::optional<os::SharedFile> file_;
  std::string failure_;
  Slot slot_ = 0;
  Claim slot_claim_;
  Claim alive_claim_;
  std::array<Time, kSlots> alive_until_{};
};

}  // namespace ndverbs::soft::roce
