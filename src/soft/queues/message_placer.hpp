#pragma once

#include <cstdint>

#include "soft/queues/adapter_state.hpp"
#include "soft/queues/receive_queue.hpp"
#include "soft/queues/unexpected_queue.hpp"

namespace ndverbs::soft {

// Places one connection's incoming messages: in a posted receive, or in the unexpected queue until
// there is one. A message that is still arriving moves to its receive as soon as that is posted.
// Nothing may overtake an unexpected message, so the Writes behind it are queued too.
class MessagePlacer {
 public:
  MessagePlacer(ReceiveQueue& receives, ReceiveQueue::Waiter& waiter, AdapterState& adapter_state,
                const DomainKeys& keys, CompletionRing& completions, void* queue_pair_context);
  MessagePlacer(const MessagePlacer&) = delete;
  MessagePlacer& operator=(const MessagePlacer&) = delete;
  ~MessagePlacer();

  void set_context(void* context) { queue_pair_context_ = context; }

  // For each message: begin(), then space() and advance() for each piece, then finish(). When
  // begin() gives false or space() gives nothing, failure() says why and the connection must end.
  bool begin();
  // Takes the place of begin() where a message may be lost. It returns false if there is no
  // receive, and uses again a receive whose message was never finished.
  bool begin_unreliable();
  Bytes space();
  void advance(std::uint32_t count);
  // Does the work of space() and advance(), for bytes that are in our own memory.
  bool append(ConstBytes data);
  void finish(const ReceiveInfo& info);
  [[nodiscard]] HRESULT failure() const { return failure_; }

  [[nodiscard]] bool has_receive() const { return !receives_.empty(); }
  // Whether unexpected messages, perhaps of another connection, are waiting for the next receive.
  [[nodiscard]] bool receives_have_waiters() const { return receives_.has_waiters(); }
  void count_late_message() { ++adapter_state_.late_messages; }
  // Whether a message waits for its receive.
  [[nodiscard]] bool is_waiting() const { return !unexpected_.empty(); }
  // Queues a piece of a Write, whose key has been checked, behind the unexpected messages. Fails
  // while one of those is still arriving, or if memory has run out.
  NDVERBS_OUTLINE bool defer_write(std::uint32_t key, std::uint64_t address, ConstBytes data);
  // A Read takes a mark when it arrives, and is answered once all that was queued before the mark
  // has been delivered.
  [[nodiscard]] std::uint64_t mark() const { return unexpected_.added(); }
  [[nodiscard]] bool has_passed(std::uint64_t mark) const { return unexpected_.removed() >= mark; }

  // How many more bytes may arrive with no receive for them, before the sender must wait.
  [[nodiscard]] std::size_t room() const {
    return unexpected_.room(adapter_state_.unexpected_limit);
  }
  // How many of the unexpected messages have arrived whole.
  [[nodiscard]] std::size_t waiting_messages() const { return waiting_messages_; }
  [[nodiscard]] std::size_t unexpected_bytes() const { return unexpected_.bytes(); }
  // Moves the oldest unexpected message to a receive, which must be posted, and carries out the
  // Writes behind it. If it returns false, failure() says why.
  bool deliver_unexpected();

  // No more will arrive. Whole unexpected messages stay deliverable only if `keep_unexpected`.
  void close(bool keep_unexpected);
  // Cancels every posted receive. Not for a shared queue.
  NDVERBS_COLD void cancel_receives();

 private:
  enum class Target : std::uint8_t { kNone, kReceive, kUnexpected };

  bool deliver_message();
  bool deliver_write();
  void claim();
  Bytes receive_space();
  bool copy_in(ConstBytes data);
  NDVERBS_OUTLINE bool copy_to_unexpected(ConstBytes data);
  NDVERBS_COLD void fail_receive(HRESULT status);
  void complete(HRESULT status, const ReceiveInfo& info = {});

  ReceiveQueue& receives_;
  ReceiveQueue::Waiter& waiter_;
  AdapterState& adapter_state_;
  const DomainKeys& keys_;
  CompletionRing& completions_;
  void* queue_pair_context_;
  Target target_ = Target::kNone;  // Where the message that is arriving goes.
  HRESULT failure_ = spi::kSuccess;
  std::uint32_t filled_ = 0;
  ClaimedReceive receive_;
  UnexpectedQueue unexpected_;
  std::size_t waiting_messages_ = 0;
};

}  // namespace ndverbs::soft
