#pragma once

#include <cstdint>

#include "soft/iwarp/batch.hpp"
#include "soft/iwarp/mpa.hpp"
#include "soft/iwarp/partial_fpdu.hpp"
#include "soft/limits.hpp"
#include "soft/queues/work_queues.hpp"

namespace ndverbs::soft::iwarp {

// Turns requests and the peer's Reads into FPDUs, and completes requests in order.
class Sender {
 public:
  Sender(WorkQueues& queues, const MpaParams& params);

  // Sets the size of the largest FPDU to send. Do not call it between fill() and advance().
  void set_max_fpdu(std::uint32_t bytes);
  // Keeps each FPDU inside one TCP segment of this size, provided that each batch starts a segment.
  // Zero, or less than the FPDU limit, turns that off. Call it after set_max_fpdu().
  void align_fpdus(std::uint32_t segment_size);
  [[nodiscard]] bool aligns_fpdus() const { return segment_size_ != 0; }

  // Whether fill() might have anything to give.
  [[nodiscard]] bool has_work() const {
    return !awaits_first_fpdu_ && !abandoned_ &&
           (has_work_at(cursor_) || !partial_fpdu_.empty() || truncated_);
  }
  // Puts the next bytes to write in `batch`, which is left empty if there are none or on a fault.
  // Nothing changes until advance(), which must come before any other call.
  Fault fill(Batch& batch);
  void advance(Batch& batch, std::size_t written);

  // The socket could not read a batch's memory. From now on fill() copies it, and so finds the
  // request at fault.
  void copy_all_payloads() { copies_all_ = true; }
  // Whether the stream has stopped inside an FPDU, whose memory was freed while it was being sent.
  [[nodiscard]] bool is_truncated() const { return truncated_; }
  // Forgets the send queue, which is about to be flushed, and sends nothing more.
  void abandon() { abandoned_ = true; }
  [[nodiscard]] bool is_abandoned() const { return abandoned_; }

  // A responder sends nothing until this is called.
  void allow_sending() { awaits_first_fpdu_ = false; }
  // Sends a zero-length Write at the next gap between messages.
  void send_zero_length_write() { cursor_.empty_write = true; }

  [[nodiscard]] bool has_completed_request() const { return has_completed_request_; }

  // A zero-length Read that reaches siw while it is sending is answered from the buffer of its last
  // request, or ends the connection if that is not open to Reads. After this call such a Read stays
  // off the wire if it follows a Send, and TCP's acknowledgement stands for its response. Behind a
  // Write it is still sent, since TCP also acknowledges a Write to which siw denies access.
  void confirm_sends_by_tcp() { confirms_by_tcp_ = true; }
  [[nodiscard]] bool awaits_tcp_ack() const { return sent_ > 0 && sends_[0].awaits_tcp_ack; }
  // The peer has all that was written, or all before the Read that it is answering.
  void on_delivered();

  // False if the peer has too many Reads in flight.
  bool queue_response(const ReadRequest& request);

  [[nodiscard]] bool awaits_rtr_response() const { return rtr_read_unanswered_; }
  // The Read that the next response answers. Null if there is none, or if it is the RTR Read.
  [[nodiscard]] SendRequest* oldest_read() const;
  [[nodiscard]] bool awaits_response() const { return cursor_.reads_in_flight > 0; }
  void on_read_answered();

  // What must still be written after the stream has ended.
  PartialFpdu& partial_fpdu() { return partial_fpdu_; }
  // Adds a zero-length Read to partial_fpdu(). False if no Read may be sent now.
  bool append_closing_read();

 private:
  // A position in the outgoing stream, always between two FPDUs.
  struct Cursor {
    std::uint32_t requests = 0;   // How many of the send queue's requests are wholly behind it.
    std::uint32_t responses = 0;  // How many of responses_ are wholly behind it.
    std::uint32_t offset = 0;     // Its offset in the current message.
    std::uint32_t send_msn = 1;
    std::uint32_t read_msn = 1;
    std::uint32_t reads_in_flight = 0;
    bool responding = false;  // Whether the current, or else the latest, message is a response.
    bool empty_write = false;
    bool empty_read = false;
    bool follows_send = false;
  };

  struct Response {
    ReadRequest read;
    std::uint64_t placer_mark;
  };

  struct Fpdu {
    std::uint32_t limit = 0;  // The maximum size of the whole FPDU.
    Header header;
    std::uint32_t offset = 0;
    SendRequest* request = nullptr;
    const ReadRequest* response_to = nullptr;
  };

  bool has_work_at(const Cursor& cursor) const {
    return cursor.requests < sends_.size() || cursor.responses < responses_.size() ||
           cursor.empty_write || cursor.empty_read;
  }
  std::uint32_t room_in_segment(std::size_t batch_offset) const;
  std::uint32_t fpdu_limit_at(std::size_t batch_offset) const;

  // These move only the cursor that they are given, so a partial write can retrace them.
  bool next_fpdu(Cursor& cursor, Fpdu& fpdu) const;
  bool request_is_ready(Cursor& cursor) const;
  void make_request_fpdu(Cursor& cursor, Fpdu& fpdu) const;
  void make_response_fpdu(Cursor& cursor, Fpdu& fpdu) const;
  static void make_read_fpdu(Cursor& cursor, Fpdu& fpdu);
  static void cut(Cursor& cursor, Fpdu& fpdu, std::uint32_t message_length);

  Fault append(Batch& batch, const Fpdu& fpdu);
  Fault append_payload(Batch& batch, const Fpdu& fpdu, std::uint32_t& crc);
  NDVERBS_OUTLINE void keep_partial_fpdu(Batch& batch, std::size_t written);
  void retire();
  void complete_oldest();

  SendQueue& sends_;
  const MessagePlacer& placer_;
  const DomainKeys& keys_;
  Cursor cursor_;
  Cursor after_batch_;
  std::uint32_t sent_ = 0;  // Requests whose every byte the socket has taken.
  std::uint32_t max_fpdu_ = kMinFpduLimit;
  std::uint32_t segment_size_ = 0;
  std::uint32_t read_limit_;
  bool crc_;
  bool awaits_first_fpdu_;
  bool rtr_read_unanswered_;
  bool has_completed_request_ = false;
  bool confirms_by_tcp_ = false;
  bool copies_all_ = false;
  bool truncated_ = false;
  bool abandoned_ = false;
  SlotRing<Response> responses_{kMaxReadsInFlight};
  PartialFpdu partial_fpdu_;
};

}  // namespace ndverbs::soft::iwarp
