#pragma once

#include <optional>

#include "soft/iwarp/graceful_close.hpp"
#include "soft/iwarp/receiver.hpp"
#include "soft/iwarp/sender.hpp"
#include "soft/time.hpp"

namespace ndverbs::soft::iwarp {

// One iWARP connection after the MPA Request and Reply: the two directions, the RTR message and the
// first-send rule. It does no I/O and reads no clock.
class Stream {
 public:
  // A responder sends no FPDU before the initiator's first, as iWARP demands. Outside peer-to-peer
  // mode that FPDU may never come, so the wait ends after `grace`, if there is one.
  Stream(WorkQueues& queues, const MpaParams& params, Time now, std::optional<Duration> grace);

  Sender& sender() { return sender_; }
  Receiver& receiver() { return receiver_; }

  // Gives the receiver `input`, and acts on what it finds.
  void consume(ConstBytes input);

  // Whether the client may be told that the connection is established.
  [[nodiscard]] bool established() const { return !needs_fpdu_ || receiver_.has_seen_fpdu(); }

  [[nodiscard]] Time deadline() const { return deadline_; }
  void on_deadline(Time now);

  // Ends the stream for `fault`, or in good order if that is kNone.
  GracefulClose finish(Fault fault);

 private:
  Sender sender_;
  Receiver receiver_;
  bool crc_;
  bool needs_fpdu_;
  Duration write_repeat_wait_{};
  Time deadline_ = kNever;
};

}  // namespace ndverbs::soft::iwarp
