// The protocol state of one reliable-datagram endpoint: its receives and unexpected messages. It
// does no I/O and takes no lock. Each Connection brings it one peer's packets.
#pragma once

#include <functional>

#include "rdm/block_cache.hpp"
#include "rdm/matching.hpp"

namespace ndverbs::rdm {

enum class MemoryUse : std::uint8_t { kWriteSource, kReadSink, kRendezvousSource };

// What the engine needs of the API layer.
class Host {
 public:
  // Each of the program's requests is given here once, when it has finished.
  virtual void complete(const Request& request) noexcept = 0;
  virtual void complete(const EagerSend& send, const Peer& peer, Failure failure) noexcept = 0;
  // A peer's Write with CQ data has arrived.
  virtual void report_write(const std::shared_ptr<Peer>& peer, std::uint32_t data,
                            std::size_t size) noexcept = 0;
  // Returns null, and sets `failure`, if the memory cannot be registered.
  virtual std::unique_ptr<Registration> register_memory(const Buffer& buffer, MemoryUse use,
                                                        Failure& failure) noexcept = 0;

  struct Rights {
    bool read;
    bool write;
  };
  // Runs `action` if each target, whose size is in bytes, lies in a region with these rights. No
  // other atomic runs meanwhile. False if it did not run to its end.
  virtual bool with_targets(std::span<const RemoteBuffer> targets, Rights rights,
                            const std::function<void()>& action) noexcept = 0;

 protected:
  ~Host() = default;
};

struct Limits {
  // The most requests that may wait for one peer.
  std::size_t queue_depth = 2048;
  // Past this many bytes of unexpected messages, the peers that sent them wait.
  std::size_t unexpected_bytes = std::size_t{256} << 20;
  // A multi-receive buffer is released when less than this is left.
  std::size_t min_multi_receive = kEagerLimit;
};

class Engine {
 public:
  Engine(Host& host, const Limits& limits);
  // Drops receives and messages, with no completions. The connections must be destroyed first.
  ~Engine();

  Limits& limits() noexcept { return limits_; }
  RequestPtr make_request(Operation operation, void* context);

  // Takes a send, RMA or atomic request, unless it has to be tried again later. An inject is taken
  // only if it can be posted at once: its caller need not make progress afterwards.
  bool transmit(RequestPtr& request) const noexcept;
  // Fails the requests that wait for a peer.
  void fail_queue(Peer& peer, Failure failure) noexcept;
  // False unless the request waits for a connection, so that nothing of it has left.
  bool cancel_queued(Peer& peer, const void* context) noexcept;

  void receive(RequestPtr request);
  enum class AfterPeek : std::uint8_t { kLeave, kClaim, kDiscard };
  // Completes the request with the message that it would take, or with ENOMSG.
  void peek(RequestPtr request, AfterPeek after);
  // Receives or discards the message that a peek with the same context claimed. False if none did.
  bool receive_claimed(RequestPtr request, bool discards);
  // False if no posted receive has this context.
  bool cancel(const void* context) noexcept;

 private:
  friend class Connection;
  using MessagePtr = std::unique_ptr<Message, Recycle>;

  // These are for connections.
  // Returns the receive for a message that has begun to arrive, or null if it is unexpected.
  Request* match(const Header& header, Peer& peer);
  NDVERBS_OUTLINE Message& keep(const Header& header, Bytes body, Connection& connection);
  void append(Message& message, Bytes segment);
  // Completes and destroys a request.
  void finish(Request& request, Failure failure = {}) noexcept;
  // Counts memory that a peer has made us keep, against Limits::unexpected_bytes.
  void charge(Peer& peer, std::size_t bytes) noexcept;
  void refund(Peer& peer, std::size_t bytes) noexcept;
  bool is_over_limit() const noexcept { return unexpected_bytes_ > limits_.unexpected_bytes; }
  // A peer with only a few early messages or atomic replies is not to blame, and goes on.
  bool must_wait(const Peer& peer) const noexcept {
    constexpr std::size_t kAllowance = 256 << 10;
    return is_over_limit() &&
           peer.unexpected_bytes > std::min(kAllowance, limits_.unexpected_bytes / 2);
  }
  void resume_connections() noexcept;
  void forget(const Connection& connection) noexcept;

  Matcher& matcher_of(Operation operation) noexcept {
    return operation == Operation::kTagged ? tagged_ : untagged_;
  }
  RequestPtr own(Request& request) noexcept { return {&request, {&memory_}}; }
  // Gives a message, which is in no list, to a receive, and destroys the message.
  NDVERBS_OUTLINE void deliver(Request& receive, Message& message) noexcept;
  void destroy(Message& message) noexcept;
  RequestPtr make_discard(Operation operation);

  // In multi_receive.cpp.
  NDVERBS_OUTLINE void post_multi_receive(RequestPtr request);
  NDVERBS_OUTLINE Request* take_part(Request& buffer, std::size_t size);
  void release(Request& buffer, Failure failure = {}) noexcept;
  NDVERBS_OUTLINE void finish_part(Request& part) noexcept;

  Host& host_;
  Limits limits_;
  BlockCache memory_;
  Matcher tagged_{&memory_};
  Matcher untagged_{&memory_};
  MessageList claimed_;
  std::size_t unexpected_bytes_ = 0;
  base::IntrusiveList<Connection> waiting_connections_;
  bool has_warned_of_limit_ = false;
};

}  // namespace ndverbs::rdm
