#include "rdm/matching.hpp"

namespace ndverbs::rdm {
namespace {

bool fits(const Request& receive, std::uint64_t tag, const Peer& source) noexcept {
  return ((tag ^ receive.tag) & ~receive.ignore) == 0 &&
         (!receive.peer || receive.peer.get() == &source);
}

}  // namespace

Matcher::Matcher(std::pmr::memory_resource* memory) noexcept
    : receives_(memory), patterns_(memory), messages_by_tag_(memory) {}

std::size_t Matcher::Hash::operator()(const Key& key) const noexcept {
  constexpr std::uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;
  return key.tag + (key.ignore ^ reinterpret_cast<std::uintptr_t>(key.peer)) * kGoldenRatio;
}

Matcher::Key Matcher::key_of(const Request& receive) noexcept {
  return {receive.ignore, receive.tag & ~receive.ignore, receive.peer.get()};
}

std::pmr::vector<Matcher::Pattern>::iterator Matcher::pattern_of(const Key& key) noexcept {
  return std::ranges::find_if(patterns_, [&](const Pattern& pattern) {
    return pattern.ignore == key.ignore && pattern.is_directed == (key.peer != nullptr);
  });
}

void Matcher::add(Request& receive) {
  if (recent_.size() == kMaxRecent) index_oldest_recent();
  receive.id = ++posts_;
  recent_.push_back(receive.node);
}

NDVERBS_FLATTEN void Matcher::index_oldest_recent() {
  const Request& receive = recent_.front();
  const Key key = key_of(receive);
  // The room is made first, so that a failure leaves no key without its pattern.
  if (patterns_.size() == patterns_.capacity()) patterns_.reserve(2 * patterns_.size() + 1);
  const auto [entry, is_new] = receives_.try_emplace(key);
  if (is_new) {
    if (const auto pattern = pattern_of(key); pattern != patterns_.end()) {
      ++pattern->keys;
    } else {
      patterns_.push_back({key.ignore, key.peer != nullptr, 1});
    }
  }
  last_indexed_ = receive.id;
  entry->second.push_back(recent_.pop_front().node);
}

void Matcher::remove(Request& receive) noexcept {
  receive.node.unlink();
  if (receive.id <= last_indexed_) remove_from_index(receive);
}

NDVERBS_FLATTEN void Matcher::remove_from_index(const Request& receive) noexcept {
  const Key key = key_of(receive);
  const auto entry = receives_.find(key);
  if (!entry->second.empty()) return;
  receives_.erase(entry);
  if (const auto pattern = pattern_of(key); --pattern->keys == 0) patterns_.erase(pattern);
}

Request* Matcher::receive_for(std::uint64_t tag, const Peer& peer) const noexcept {
  if (!patterns_.empty()) {
    if (Request* receive = indexed_receive_for(tag, peer)) return receive;
  }
  for (Request& receive : recent_) {
    if (fits(receive, tag, peer)) return &receive;
  }
  return nullptr;
}

NDVERBS_FLATTEN Request* Matcher::indexed_receive_for(std::uint64_t tag,
                                                      const Peer& peer) const noexcept {
  Request* oldest = nullptr;
  for (const Pattern& pattern : patterns_) {
    const auto entry = receives_.find(
        {pattern.ignore, tag & ~pattern.ignore, pattern.is_directed ? &peer : nullptr});
    if (entry == receives_.end()) continue;
    Request& first = entry->second.front();
    if (oldest == nullptr || first.id < oldest->id) oldest = &first;
  }
  return oldest;
}

Request* Matcher::receive_with(const void* context) const noexcept {
  Request* oldest = nullptr;
  for (const auto& [key, receives] : receives_) {
    for (Request& receive : receives) {
      if (receive.context == context && (oldest == nullptr || receive.id < oldest->id))
        oldest = &receive;
    }
  }
  for (Request& receive : recent_) {
    if (receive.context == context && oldest == nullptr) oldest = &receive;
  }
  return oldest;
}

Request* Matcher::any_receive() const noexcept {
  if (!recent_.empty()) return &recent_.front();
  return receives_.empty() ? nullptr : &receives_.begin()->second.front();
}

void Matcher::add(Message& message) {
  messages_by_tag_[message.tag].push_back(message.with_tag);
  messages_.push_back(message.in_order);
}

void Matcher::remove(Message& message) noexcept {
  message.in_order.unlink();
  message.with_tag.unlink();
  const auto entry = messages_by_tag_.find(message.tag);
  if (entry->second.empty()) messages_by_tag_.erase(entry);
}

Message* Matcher::message_for(const Request& receive) const noexcept {
  return messages_.empty() ? nullptr : search_messages(receive);
}

Message* Matcher::search_messages(const Request& receive) const noexcept {
  const MessageList* candidates = &messages_;
  if (receive.ignore == 0) {
    const auto entry = messages_by_tag_.find(receive.tag);
    if (entry == messages_by_tag_.end()) return nullptr;
    candidates = &entry->second;
  }
  for (Message& message : *candidates) {
    if (fits(receive, message.tag, *message.peer)) return &message;
  }
  return nullptr;
}

}  // namespace ndverbs::rdm
