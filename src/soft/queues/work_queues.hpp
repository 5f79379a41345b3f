#pragma once

#include <cstdint>
#include <span>

#include "soft/queues/inbox.hpp"
#include "soft/queues/send_queue.hpp"

namespace ndverbs::soft {

// Whatever carries a queue pair's traffic.
class QueueDriver {
 public:
  // The send queue has new requests.
  virtual void transmit() = 0;
  // The backlog has shrunk.
  virtual void resume_receiving() = 0;
  // Ends the connection for a local cause. spi::kCanceled is the client's own wish.
  virtual void abort(HRESULT cause) = 0;

 protected:
  ~QueueDriver() = default;
};

struct WorkQueueSetup {
  Domain& domain;
  SendQueueSize send_size;
  CompletionRing& send_completions;
  ReceiveQueue& receives;
  bool receives_are_shared;
  CompletionRing& receive_completions;
  void* context;
};

// A queue pair without its ND interface or its I/O: all that an engine sees of the client.
class WorkQueues final : private ReceiveQueue::Waiter {
 public:
  enum class State : std::uint8_t { kIdle, kConnecting, kOpen, kClosed };

  explicit WorkQueues(const WorkQueueSetup& setup);

  [[nodiscard]] State state() const { return state_; }
  [[nodiscard]] const KeyTable& keys() const { return domain_.keys; }
  [[nodiscard]] const Domain& domain() const { return domain_; }
  SendQueue& sends() { return sends_; }
  Inbox& inbox() { return inbox_; }

  // The client's side. A request posted after the end is accepted and cancelled, as on a card.
  HRESULT post_send(const SendRequest& request, std::span<const spi::Sge> buffers);
  // Starts requests that were posted with kOpMore.
  void transmit() {
    if (state_ == State::kOpen) driver_->transmit();
  }
  HRESULT post_receive(void* context, std::span<const spi::Sge> buffers);
  // Ends the connection, if any, and cancels all requests.
  void abort(HRESULT cause);

  // The driver's side: reserve() while connecting, then either release() or open().
  void reserve(QueueDriver& driver);
  void release();
  void open(QueueDriver& driver);
  // Cancels all requests. Whole messages in the backlog outlive a close with `keep_held`.
  void close(bool keep_held);

 private:
  void on_receive_posted() override;

  State state_ = State::kIdle;
  bool receives_are_shared_;
  QueueDriver* driver_ = nullptr;
  const Domain& domain_;
  ReceiveQueue& receives_;
  SendQueue sends_;
  Inbox inbox_;
};

}  // namespace ndverbs::soft
