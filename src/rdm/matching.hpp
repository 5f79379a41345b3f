// Matches messages to receives. A message takes the oldest receive that fits it, and a receive the
// oldest message.
#pragma once

#include <unordered_map>

#include "rdm/request.hpp"

namespace ndverbs::rdm {

struct Message;
using MessageList = base::IntrusiveList<Message>;

// An unexpected message: one that has arrived, or begun to, and has found no receive.
struct Message {
  explicit Message(std::pmr::memory_resource* memory) noexcept : body(memory) {}

  MessageList::Node in_order{*this};
  MessageList::Node with_tag{*this};
  std::shared_ptr<Peer> peer;
  Connection* connection = nullptr;  // Null once that connection has ended.
  void* claimed_by = nullptr;
  std::uint64_t tag = 0;
  std::uint64_t id = 0;
  std::uint64_t size = 0;
  std::optional<std::uint64_t> data;
  // kSegment becomes kEager when the last segment has come.
  PacketType type = PacketType::kEager;
  std::pmr::vector<std::byte> body;  // The bytes so far, or the BufferList of a rendezvous.
};

// It owns neither receives nor messages. Untagged ones have a Matcher of their own, and the tag 0.
// The newest few receives are in a list, since searching it costs less than adding to the table.
class Matcher {
 public:
  explicit Matcher(std::pmr::memory_resource* memory) noexcept;

  void add(Request& receive);
  void remove(Request& receive) noexcept;
  // Takes one look-up for each ignore mask in use, however many receives are posted.
  Request* receive_for(std::uint64_t tag, const Peer& peer) const noexcept;
  // The oldest receive with this context.
  Request* receive_with(const void* context) const noexcept;
  Request* any_receive() const noexcept;

  void add(Message& message);
  NDVERBS_OUTLINE void remove(Message& message) noexcept;
  // A receive with ignore bits looks at the messages one by one.
  Message* message_for(const Request& receive) const noexcept;
  const MessageList& messages() const noexcept { return messages_; }

 private:
  struct Key {
    bool operator==(const Key&) const = default;

    std::uint64_t ignore;
    std::uint64_t tag;  // Without its ignored bits.
    const Peer* peer;
  };
  struct Hash {
    std::size_t operator()(const Key& key) const noexcept;
  };
  // One form of key that posted receives have, and the number of keys with that form.
  struct Pattern {
    std::uint64_t ignore;
    bool is_directed;
    std::size_t keys;
  };

  static constexpr std::size_t kMaxRecent = 8;

  NDVERBS_OUTLINE void index_oldest_recent();
  NDVERBS_OUTLINE void remove_from_index(const Request& receive) noexcept;
  NDVERBS_OUTLINE Request* indexed_receive_for(std::uint64_t tag, const Peer& peer) const noexcept;
  NDVERBS_OUTLINE Message* search_messages(const Request& receive) const noexcept;
  static Key key_of(const Request& receive) noexcept;
  std::pmr::vector<Pattern>::iterator pattern_of(const Key& key) noexcept;

  std::pmr::unordered_map<Key, RequestList, Hash> receives_;
  std::pmr::vector<Pattern> patterns_;
  RequestList recent_;  // Each is newer than all in receives_.
  std::uint64_t posts_ = 0;
  std::uint64_t last_indexed_ = 0;  // The id of the newest receive that has gone into receives_.
  MessageList messages_;
  std::pmr::unordered_map<std::uint64_t, MessageList> messages_by_tag_;
};

}  // namespace ndverbs::rdm
