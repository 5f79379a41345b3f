#pragma once

#include <cstdint>
#include <span>

#include "soft/queues/message_placer.hpp"
#include "soft/queues/send_queue.hpp"

namespace ndverbs::soft {

// What carries the work queues' traffic: an iWARP connection or a RoCE queue pair.
class QueueDriver {
 public:
  // The send queue has new requests.
  virtual void transmit() = 0;
  // An unexpected message was delivered, so there is room again, and Reads behind it may be
  // answered.
  virtual void resume_receiving() = 0;
  // Ends the connection for a local cause. spi::kCanceled means that the client asked for it.
  virtual void abort(HRESULT cause) = 0;

 protected:
  ~QueueDriver() = default;
};

class DrainObserver {
 public:
  // The connection has ended, and all of its unexpected messages have now been received.
  virtual void on_drained() = 0;

 protected:
  ~DrainObserver() = default;
};

struct WorkQueueSetup {
  AdapterState& adapter_state;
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
  enum class State : std::uint8_t { kIdle, kConnecting, kOpen, kDraining, kClosed };

  explicit WorkQueues(const WorkQueueSetup& setup);

  [[nodiscard]] State state() const { return state_; }
  [[nodiscard]] const DomainKeys& keys() const { return keys_; }
  [[nodiscard]] const AdapterState& adapter_state() const { return adapter_state_; }
  SendQueue& sends() { return sends_; }
  MessagePlacer& placer() { return placer_; }
  [[nodiscard]] const ReceiveQueue& receives() const { return receives_; }

  void set_context(void* context) {
    sends_.set_context(context);
    placer_.set_context(context);
  }
  // A shared receive queue keeps its own protection domain.
  void set_protection_domain(ProtectionDomain domain);

  // Whether messages still wait for receives. Meaningful only after the connection has ended.
  [[nodiscard]] bool has_undelivered_messages() const {
    return state_ == State::kDraining || placer_.waiting_messages() > 0;
  }
  void observe_drain(DrainObserver* observer) { drain_observer_ = observer; }

  // The client's side. A request posted after the end is accepted and cancelled, as on a card.
  HRESULT post_send(const SendRequest& request, std::span<const spi::Sge> buffers);
  // Starts requests that were posted with kOpMore.
  void transmit() {
    if (state_ == State::kOpen) driver_->transmit();
  }
  HRESULT post_receive(void* context, std::span<const spi::Sge> buffers);
  // Ends the connection, if any, and cancels all requests. With spi::kCanceled, messages from a
  // peer that had already closed stay deliverable.
  void abort(HRESULT cause);
  // Aborts, and then makes the queues as they were when they were created.
  void reset();

  // The driver's side: reserve() while connecting, then either release() or open().
  void reserve(QueueDriver& driver);
  void release();
  void open(QueueDriver& driver);
  // The peer has closed, but the driver has input that the unexpected queue has no room for. This
  // cancels the send queue's requests. The driver goes on to fill receives, and then calls close().
  void drain();
  // Cancels all requests. With `keep_unexpected`, whole unexpected messages stay deliverable.
  void close(bool keep_unexpected);

 private:
  void on_receive_posted() override;
  void report_if_drained();

  State state_ = State::kIdle;
  bool receives_are_shared_;
  QueueDriver* driver_ = nullptr;
  DrainObserver* drain_observer_ = nullptr;
  const AdapterState& adapter_state_;
  DomainKeys keys_;
  ReceiveQueue& receives_;
  SendQueue sends_;
  MessagePlacer placer_;
};

}  // namespace ndverbs::soft
