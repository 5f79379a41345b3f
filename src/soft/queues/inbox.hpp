#pragma once

#include <cstdint>

#include "soft/queues/backlog.hpp"
#include "soft/queues/domain.hpp"
#include "soft/queues/receive_queue.hpp"

namespace ndverbs::soft {

// Places one connection's incoming messages: in a posted receive, or in the backlog until there is
// one. A message that is still arriving moves to its receive as soon as that is posted.
class Inbox {
 public:
  Inbox(ReceiveQueue& receives, ReceiveQueue::Waiter& waiter, Domain& domain,
        CompletionRing& completions, void* queue_pair_context);
  Inbox(const Inbox&) = delete;
  Inbox& operator=(const Inbox&) = delete;
  ~Inbox();

  // For each message: begin(), then space() and advance() for each piece, then finish(). When
  // begin() gives false or space() gives nothing, failure() says why and the connection must end.
  bool begin();
  Bytes space();
  void advance(std::uint32_t count);
  void finish(const Arrival& arrival);
  [[nodiscard]] HRESULT failure() const { return failure_; }

  bool can_begin() const { return !receives_.empty() || domain_.allows_late_receives; }
  [[nodiscard]] std::size_t held_bytes() const { return backlog_.bytes(); }
  // Moves the oldest held message to a receive, of which there is one. False on failure().
  bool deliver_held();

  // No more will arrive. Whole messages stay deliverable only if `keep_held`.
  void close(bool keep_held);
  // Cancels every posted receive. Not for a shared queue.
  void cancel_receives();

 private:
  enum class Target : std::uint8_t { kNone, kReceive, kBacklog };

  void claim();
  Bytes receive_space();
  bool copy_in(ConstBytes data);
  void complete(HRESULT status, const Arrival& arrival = {});

  ReceiveQueue& receives_;
  ReceiveQueue::Waiter& waiter_;
  Domain& domain_;
  CompletionRing& completions_;
  void* queue_pair_context_;
  Target target_ = Target::kNone;  // Of the message that is arriving.
  HRESULT failure_ = spi::kSuccess;
  std::uint32_t filled_ = 0;
  ClaimedReceive receive_;
  Backlog backlog_;
};

}  // namespace ndverbs::soft
