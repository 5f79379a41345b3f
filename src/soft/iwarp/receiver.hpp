#pragma once

#include <array>
#include <cstdint>

#include "soft/iwarp/sender.hpp"

namespace ndverbs::soft::iwarp {

// Parses the incoming FPDUs, however TCP has split them, and places their payloads.
class Receiver {
 public:
  // How to make the next read cheaply: first into `direct`, which is where that payload belongs,
  // and then at most `staged` bytes into a buffer of the caller's.
  struct ReadPlan {
    Bytes direct;
    std::size_t staged = 0;
  };

  Receiver(WorkQueues& queues, Sender& sender, bool crc);

  // False while the unexpected queue has no room for what comes next.
  [[nodiscard]] bool wants_input() const { return !placer_.is_waiting() || input_limit() > 0; }
  // A caller that follows the plan keeps the unexpected queue within its limits. Nothing else may
  // be called between plan_read() and placed().
  ReadPlan plan_read();
  void placed(ConstBytes direct);
  // The socket could not write to `direct`. From now on all input is copied, which finds the fault.
  void stage_all_input() { stages_all_ = true; }
  // Takes all of `input`, unless the stream ends inside it.
  void consume(ConstBytes input);

  [[nodiscard]] bool has_seen_fpdu() const { return seen_fpdu_; }
  [[nodiscard]] bool is_inside_message() const {
    return inside_message_ || part_ != Part::kHeader || gathered_ > 0;
  }
  // Anything but kNone ends the stream.
  [[nodiscard]] Fault fault() const { return fault_; }
  [[nodiscard]] bool fault_is_peers_report() const { return terminated_; }
  [[nodiscard]] std::string_view describe_fault() const;
  // The layer, error type and code of the peer's Terminate as it arrived, or else of ours.
  [[nodiscard]] std::uint16_t terminate_word() const;
  // What a Terminate should quote of the FPDU at fault.
  [[nodiscard]] ConstBytes terminated_header() const {
    return {head_.data(), terminated_header_bytes_};
  }

  // The position in the input: inside an FPDU's header, or rest_of_fpdu() bytes before the next.
  ConstBytes unfinished_header() const {
    return {head_.data(), part_ == Part::kHeader ? gathered_ : 0};
  }
  std::size_t rest_of_fpdu() const {
    return part_ == Part::kHeader
               ? 0
               : header_.payload - placed_ + trailer_bytes(header_.payload) - gathered_;
  }

 private:
  enum class Part : std::uint8_t { kHeader, kPayload, kTrailer };

  [[nodiscard]] bool fpdu_is_unexpected() const;
  [[nodiscard]] std::size_t input_limit() const;
  bool gather(ConstBytes& input, std::byte* into, std::uint32_t wanted);
  bool gather_header(ConstBytes& input);
  void take_header(ConstBytes& input);
  void take_payload(ConstBytes& input);
  void count_payload(ConstBytes piece);
  Fault store(Bytes space, ConstBytes piece);
  void take_trailer(ConstBytes& input);
  void fail(Fault fault);

  Fault begin_fpdu();
  Fault begin_send();
  NDVERBS_OUTLINE Fault begin_response();
  [[nodiscard]] bool discards_response() const;
  [[nodiscard]] Fault begin_control(std::uint32_t queue, std::uint32_t msn) const;
  Bytes destination();
  Fault finish_fpdu();
  NDVERBS_OUTLINE Fault finish_read_request();

  MessagePlacer& placer_;
  SendQueue& sends_;
  const DomainKeys& keys_;
  Sender& sender_;
  bool crc_;

  Part part_ = Part::kHeader;
  Header header_;
  std::uint32_t gathered_ = 0;  // Bytes of the header or the trailer so far.
  std::uint32_t placed_ = 0;    // Bytes of the payload so far.
  std::uint32_t crc_state_ = 0;
  // The header, followed by the payload of a Read Request or a piece of a Terminate's.
  std::array<std::byte, kMaxTerminatedHeader> head_{};
  std::array<std::byte, kLongestTrailer> trailer_{};

  std::uint32_t send_msn_ = 1;
  std::uint32_t read_msn_ = 1;
  std::uint32_t send_offset_ = 0;
  std::uint32_t response_offset_ = 0;
  bool inside_send_ = false;
  bool inside_message_ = false;
  bool fpdus_are_long_ = false;
  bool stages_all_ = false;
  bool seen_fpdu_ = false;

  bool terminated_ = false;
  Fault fault_ = Fault::kNone;
  std::size_t terminated_header_bytes_ = 0;
};

}  // namespace ndverbs::soft::iwarp
