// The connections that the manager knows, by either side's id and by deadline.
#pragma once

#include <map>
#include <set>
#include <tuple>
#include <unordered_map>

#include "soft/roce/cm/message.hpp"

namespace ndverbs::soft::roce::cm {

using Id = ConnectionManager::Id;

// The host's bytes, its adapter's GUID, and its id for the connection.
using PeerKey = std::tuple<std::array<std::uint8_t, 16>, std::uint64_t, std::uint32_t>;
PeerKey peer_key(const os::SocketAddress& host, const Message& message) noexcept;

enum class Phase : std::uint8_t {
  kRequesting,  // Active: our REQ is out.
  kReplied,     // Active: the client is to answer the REP.
  kRequested,   // Passive: the client is to answer the REQ.
  kAccepted,    // Passive: our REP is out.
  kEstablished,
  kClosed,         // Over, but not yet released.
  kDisconnecting,  // Released, and our DREQ is out.
  kTimeWait,       // Released, and kept only to answer duplicates.
};

struct Entry {
  Id id;
  Path path;
  Phase phase;
  ConnectionManager::Observer* observer = nullptr;
  std::optional<PeerKey> key{};  // Only on the passive side.
  std::uint64_t transaction = 0;
  std::uint32_t peer_id = 0;
  std::uint32_t qpn = 0;
  std::uint32_t peer_qpn = 0;

  // The last message that we sent, for resending. An MRA does not count.
  std::optional<Kind> last_kind{};
  Datagram last{};
  Duration resend_wait{};
  Time expires_at = kNever;
  bool has_obeyed_mra = false;
  Time deadline = kNever;  // Only Table may change this.
};

// Only add() allocates.
class Table {
 public:
  // Past this many entries in kTimeWait, the oldest is forgotten early.
  static constexpr std::size_t kMaxTimeWait = 16384;

  Entry& add(const Entry& entry);
  Entry* find(Id id) noexcept;
  Entry* find(const PeerKey& key) noexcept;

  void set_deadline(Entry& entry, Time deadline) noexcept;
  void enter_time_wait(Entry& entry, Time until) noexcept;
  Time next_deadline() const noexcept;
  // An entry whose deadline has come, or null. Forgets those whose time-wait is over.
  Entry* due(Time now) noexcept;

 private:
  using Schedule = std::set<std::pair<Time, Id>>;

  void move_to(Schedule& schedule, Entry& entry, Time deadline) noexcept;
  void forget_oldest() noexcept;

  std::unordered_map<Id, Entry> entries_;
  std::map<PeerKey, Id> by_peer_;
  // Each entry is in exactly one of these schedules.
  Schedule live_;
  Schedule time_wait_;
};

}  // namespace ndverbs::soft::roce::cm
