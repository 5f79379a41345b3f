#include "soft/roce/cm/table.hpp"

#include <algorithm>

namespace ndverbs::soft::roce::cm {

PeerKey peer_key(const os::SocketAddress& host, const Message& message) noexcept {
  std::array<std::uint8_t, 16> bytes{};
  std::ranges::copy(host.host_bytes(), bytes.begin());
  return {bytes, message.guid, message.sender_id};
}

Entry& Table::add(const Entry& entry) {
  // The index nodes are allocated first, so that a failure leaves nothing behind.
  Schedule slot{{entry.deadline, entry.id}};
  std::map<PeerKey, Id> name;
  if (entry.key) name.emplace(*entry.key, entry.id);
  Entry& added = entries_.emplace(entry.id, entry).first->second;
  live_.merge(slot);
  by_peer_.merge(name);
  return added;
}

Entry* Table::find(Id id) noexcept {
  const auto found = entries_.find(id);
  return found == entries_.end() ? nullptr : &found->second;
}

Entry* Table::find(const PeerKey& key) noexcept {
  const auto found = by_peer_.find(key);
  return found == by_peer_.end() ? nullptr : find(found->second);
}

void Table::move_to(Schedule& schedule, Entry& entry, Time deadline) noexcept {
  auto node = live_.extract({entry.deadline, entry.id});
  node.value().first = entry.deadline = deadline;
  schedule.insert(std::move(node));
}

void Table::set_deadline(Entry& entry, Time deadline) noexcept { move_to(live_, entry, deadline); }

void Table::enter_time_wait(Entry& entry, Time until) noexcept {
  if (time_wait_.size() == kMaxTimeWait) forget_oldest();
  entry.phase = Phase::kTimeWait;
  move_to(time_wait_, entry, until);
}

void Table::forget_oldest() noexcept {
  const auto oldest = entries_.find(time_wait_.begin()->second);
  if (oldest->second.key) by_peer_.erase(*oldest->second.key);
  entries_.erase(oldest);
  time_wait_.erase(time_wait_.begin());
}

Time Table::next_deadline() const noexcept {
  const auto first = [](const Schedule& in) { return in.empty() ? kNever : in.begin()->first; };
  return std::min(first(live_), first(time_wait_));
}

Entry* Table::due(Time now) noexcept {
  while (!time_wait_.empty() && time_wait_.begin()->first <= now) forget_oldest();
  return live_.empty() || live_.begin()->first > now ? nullptr : find(live_.begin()->second);
}

}  // namespace ndverbs::soft::roce::cm
