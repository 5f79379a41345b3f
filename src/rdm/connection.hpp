// The protocol on one connection: credits, and the packets of each kind of transfer.
#pragma once

#include "rdm/atomics.hpp"
#include "rdm/engine.hpp"
#include "rdm/queue_pair.hpp"

namespace ndverbs::rdm {

struct ConnParams {
  std::int32_t peers_index;  // The number that the peer wants in our packets.
  bool has_credits;
  std::size_t receive_depth;  // The receives that are posted.
  // A packet that finds no receive waits. Otherwise only credits can make the peer wait.
  bool allows_late_receives;
  std::size_t max_transfer;  // The longest Read or Write.
  // False for the accepting end of a connection to oneself, which only answers.
  bool carries_requests = true;
  // A Write is confirmed by an atomic request that has no targets, which the peer answers. The
  // queue pair would use a zero-length Read, and siw ends the connection if one comes while it is
  // sending.
  bool confirms_writes_by_packet = false;
  // Packets with WorkRequest::has_more leave in one system call with the next.
  bool batches_packets = false;
};

class Connection {
 public:
  // `index` is the number that we gave the peer for its packets.
  Connection(Engine& engine, QueuePair& queue_pair, std::shared_ptr<Peer> peer, std::int32_t index);

  const std::shared_ptr<Peer>& peer() const noexcept { return peer_; }
  bool is_established() const noexcept { return params_.has_value(); }

  struct EagerMessage {
    Bytes bytes;
    std::uint64_t tag;
    std::optional<std::uint64_t> data;
  };
  // The short path for a message of at most kEagerLimit bytes, on an established connection. False
  // if the message would have to wait. Then, and if it throws for lack of memory, it is not sent.
  bool try_send(const EagerSend& send, const EagerMessage& message);

  // Packets may come before this, but nothing is posted.
  void on_established(const ConnParams& params) noexcept;
  // A packet that breaks the protocol aborts the connection, and later ones are ignored.
  void on_packet(Bytes packet) noexcept;
  NDVERBS_OUTLINE void on_write_with_data(std::uint32_t data, std::size_t size) noexcept;
  // Follows each QueuePair::post(), in order. `request` is that of the WorkRequest.
  NDVERBS_OUTLINE void on_transmitted(Request* request, Failure failure) noexcept;
  // Likewise follows each QueuePair::post_eager().
  void on_transmitted(EagerSend send, Failure failure) noexcept;
  // Fails what is unfinished. It must be called before destruction, after the last
  // on_transmitted(). If the connection was never established, the peer's queue is left for the
  // next.
  void on_closed(Failure failure) noexcept;

 private:
  friend class Engine;
  using Step = Request::Step;

  // A segmented message of which more is to come. It goes to a receive, or is still unexpected.
  struct Reassembly {
    Request* receive = nullptr;
    Message* message = nullptr;
    std::uint64_t size = 0;
    std::uint64_t arrived = 0;
  };

  // These are for the engine.
  bool can_start(const Request& request) const noexcept;
  // Posts the one queued request, for which can_start() is true, before anything can take its room.
  void post_inject() noexcept;
  // Posts whatever can be posted.
  void flush() noexcept;
  void start_read(Request& receive, Bytes buffer_list) noexcept;
  void redirect_segments(Request& receive) noexcept;

  void abort(Failure failure) noexcept;
  template <class Post>
  void abort_if_out_of_memory(Post post) noexcept;
  bool has_backlog() const noexcept;
  NDVERBS_OUTLINE void post_backlog() noexcept;

  // In credits.cpp.
  bool can_post(bool needs_credit) const noexcept;
  void repost_receives(std::size_t count) noexcept;
  NDVERBS_OUTLINE void repost_unless_peer_must_wait() noexcept;
  NDVERBS_OUTLINE void grant_credits(bool has_more);
  bool is_grant_due() const noexcept { return ungranted_ >= due_grant_; }
  std::int64_t half_of_receives() const noexcept {
    return static_cast<std::int64_t>(params_->receive_depth / 2);
  }
  // Like can_post(true), but may first post a grant that is to leave with the message.
  bool prepare_for_message();

  // In transmit.cpp. Each post_ function returns false if it has to wait, and otherwise has taken
  // the request out of its list.
  bool post_next(Request& request);
  bool post_message(Request& request);
  bool post_rendezvous(Request& request);
  bool post_rma(Request& request);
  bool post_pieces(Request& request, Verb verb, std::size_t size);
  bool post_reply(Request& request, PacketType type);
  // Posts the last work request of a Read or Write.
  void post_last(WorkRequest work, Request& request) noexcept;
  bool register_buffers(Request& request, MemoryUse use) noexcept;
  void store_header(const Header& header, std::byte* packet) const noexcept;
  // Returns the body of a new packet, which send_packet() must follow.
  std::span<std::byte> start_packet(Header header, std::size_t body_size);
  void send_packet(WorkRequest work = {}) noexcept;
  // Sends a request's last packet, whose completion is the request's.
  void send_last_packet(Request& request) noexcept;
  void await_answer(Request& request);

  // In receive.cpp. Each handle_ function returns what is wrong with the packet, or null.
  const char* handle(Bytes packet);
  NDVERBS_COLD void reject_packet(const char* fault);
  NDVERBS_COLD void drop_packet_for_memory() noexcept;
  const char* handle_eager(const Header& header, Bytes packet);
  NDVERBS_OUTLINE const char* handle_other(Bytes packet);
  const char* handle_segment(const Header& header, Bytes body);
  const char* handle_rendezvous(const Header& header, Bytes body);
  const char* handle_answer(const Header& header, Bytes body) noexcept;

  // In atomic_requests.cpp.
  bool post_atomic(Request& request);
  bool post_confirmation(Request& request);
  const char* handle_atomic(const Header& header, Bytes body);
  static const char* handle_atomic_reply(Request& request, Bytes body) noexcept;

  Engine& engine_;
  QueuePair& queue_pair_;
  std::shared_ptr<Peer> peer_;
  std::int32_t index_;
  std::optional<ConnParams> params_;
  bool is_aborted_ = false;

  // Each side starts with one credit, so our first receive is never granted.
  std::uint64_t credits_ = 1;
  std::int64_t ungranted_ = -1;
  std::int64_t early_grant_ = INT64_MAX;  // The smallest grant that goes with a message.
  std::int64_t due_grant_ = INT64_MAX;    // The smallest that goes alone.
  std::size_t used_receives_ = 0;         // Those that are not yet posted again.
  std::size_t used_by_grants_ = 0;  // Those of them that go back even to a peer that has to wait.
  base::IntrusiveList<Connection>::Node waiting_{*this};

  RequestList transfers_;  // The Reads and Writes of a rendezvous, which need no credit.
  RequestList replies_;    // These go ahead of the peer's queue, since the peer waits for them.
  std::uint64_t last_id_ = 0;
  std::pmr::unordered_map<std::uint64_t, Request*> unanswered_;
  std::pmr::unordered_map<std::uint64_t, Reassembly> reassemblies_;
  std::span<std::byte> packet_;
};

}  // namespace ndverbs::rdm
