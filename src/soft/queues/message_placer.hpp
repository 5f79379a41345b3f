#pragma once

#include <cstdint>

#include "soft/queues/adapter_state.hpp"
#include "soft/queues/receive_queue.hpp"
#include "soft/queues/unexpected_queue.hpp"

namespace ndverbs::soft {

// Places one connection's incoming messages: in a posted receive, or in the backlog until there is
// one. A message that is still arriving moves to its receive as soon as that is posted. Nothing
// may overtake a message in the backlog, so the Writes behind it wait there too.
class MessagePlacer {
 public:
  MessagePlacer(ReceiveQueue& receives, ReceiveQueue::Waiter& waiter, AdapterState& domain,
                const DomainKeys& keys, CompletionRing& completions, void* queue_pair_context);
  MessagePlacer(const MessagePlacer&) = delete;
  MessagePlacer& operator=(const MessagePlacer&) = delete;
  ~MessagePlacer();

  // For each message: begin(), then space() and advance() for each piece, then finish(). When
  // begin() gives false or space() gives nothing, failure() says why and the connection must end.
  bool begin();
  Bytes space();
  void advance(std::uint32_t count);
  // Does the work of space() and advance(), for bytes that are in our own memory.
  bool append(ConstBytes data);
  void finish(const ReceiveInfo& arrival);
  [[nodiscard]] HRESULT failure() const { return failure_; }

  [[nodiscard]] bool has_receive() const { return !receives_.empty(); }
  // Whether the next receive is already promised, perhaps to another connection.
  [[nodiscard]] bool receives_have_waiters() const { return receives_.has_waiters(); }
  void count_late_message() { ++domain_.late_messages; }
  // Whether a message waits for its receive.
  [[nodiscard]] bool is_waiting() const { return !unexpected_.empty(); }
  // Keeps a piece of a Write, whose key has been checked, behind the messages that wait. It fails
  // in the middle of one of them, or if memory has run out.
  bool defer_write(std::uint32_t key, std::uint64_t address, ConstBytes data);
  // A Read takes a mark when it arrives, and is answered once all that came before has passed.
  [[nodiscard]] std::uint64_t mark() const { return unexpected_.added(); }
  [[nodiscard]] bool has_passed(std::uint64_t mark) const { return unexpected_.removed() >= mark; }

  // How many more bytes may arrive with no receive for them, before the sender must wait.
  [[nodiscard]] std::size_t room() const { return unexpected_.room(domain_.unexpected_limit); }
  // Of the messages in the backlog, those that are whole.
  [[nodiscard]] std::size_t waiting_messages() const { return waiting_messages_; }
  [[nodiscard]] std::size_t unexpected_bytes() const { return unexpected_.bytes(); }
  // Moves the oldest held message to a receive, of which there is one, and carries out the Writes
  // behind it. False on failure().
  bool deliver_unexpected();

  // No more will arrive. Whole messages stay deliverable only if `keep_unexpected`.
  void close(bool keep_unexpected);
  // Cancels every posted receive. Not for a shared queue.
  void cancel_receives();

 private:
  enum class Target : std::uint8_t { kNone, kReceive, kUnexpected };

  bool deliver_message();
  bool deliver_write();
  void claim();
  Bytes receive_space();
  bool copy_in(ConstBytes data);
  bool copy_to_unexpected(ConstBytes data);
  void fail_receive(HRESULT status);
  void complete(HRESULT status, const ReceiveInfo& arrival = {});

  ReceiveQueue& receives_;
  ReceiveQueue::Waiter& waiter_;
  AdapterState& domain_;
  const DomainKeys& keys_;
  CompletionRing& completions_;
  void* queue_pair_context_;
  Target target_ = Target::kNone;  // Of the message that is arriving.
  HRESULT failure_ = spi::kSuccess;
  std::uint32_t filled_ = 0;
  ClaimedReceive receive_;
  UnexpectedQueue unexpected_;
  std::size_t waiting_messages_ = 0;
};

}  // namespace ndverbs::soft
