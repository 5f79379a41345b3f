#include "soft/iwarp/receiver.hpp"

#include <algorithm>
#include <cstring>
#include <tuple>

#include "soft/queues/copy.hpp"
#include "soft/wire/crc.hpp"

namespace ndverbs::soft::iwarp {
namespace {

// Below this size a payload costs less to copy than a read of its own would.
constexpr std::size_t kLongPayload = std::size_t{16} * 1024;
// How much to read beyond a long payload: its trailer, the next header, and perhaps a short FPDU.
constexpr std::size_t kLookahead = 1024;

constexpr std::uint32_t kControlEnd = kControlAt + 2;

Fault check_control(const std::byte* header) {
  const unsigned control = load_big<std::uint16_t>(header + kControlAt);
  const bool tagged = (control & kTaggedBit) != 0;
  const auto opcode = static_cast<Opcode>(control & kOpcodeMask);
  if (load_big<std::uint16_t>(header) + kLengthFieldBytes < header_bytes(tagged)) {
    return Fault::kBadFraming;
  }
  if ((control & kDdpVersionMask) != kDdpVersion) {
    return tagged ? Fault::kTaggedVersion : Fault::kUntaggedVersion;
  }
  if ((control & kRdmapVersionMask) != kRdmapVersion) return Fault::kBadRdmapVersion;
  return opcode > Opcode::kTerminate || tagged != is_tagged(opcode) ? Fault::kUnexpectedOpcode
                                                                    : Fault::kNone;
}

bool is_send(Opcode opcode) { return opcode == Opcode::kSend || opcode == Opcode::kSendSolicited; }

}  // namespace

Receiver::Receiver(WorkQueues& queues, Sender& sender, bool crc)
    : placer_(queues.placer()),
      sends_(queues.sends()),
      keys_(queues.keys()),
      sender_(sender),
      crc_(crc) {}

std::string_view Receiver::describe_fault() const {
  if (terminated_) return describe(fault_);
  if (fault_ == Fault::kCannotInvalidate) {
    return "it sent a Send with Invalidate, which the software adapter lacks on iWARP";
  }
  if (fault_ != Fault::kUnexpectedOpcode) return describe(fault_);
  switch (static_cast<Opcode>(load_big<std::uint16_t>(&head_[kControlAt]) & kOpcodeMask)) {
    case Opcode::kImmediate:
    case Opcode::kImmediateSolicited:
      return "it sent immediate data (RFC 7306), which the software adapter lacks on iWARP";
    case Opcode::kAtomicRequest:
    case Opcode::kAtomicResponse:
      return "it sent an atomic operation (RFC 7306), which the software adapter lacks on iWARP";
    default: return describe(fault_);
  }
}

std::uint16_t Receiver::terminate_word() const {
  return terminated_ ? load_big<std::uint16_t>(&head_[kUntaggedHeaderBytes])
                     : static_cast<std::uint16_t>(fault_);
}

bool Receiver::fpdu_is_unexpected() const {
  return placer_.is_waiting() && (is_send(header_.opcode) || header_.opcode == Opcode::kWrite);
}

// Whatever follows the current FPDU may have to go into the unexpected queue.
std::size_t Receiver::input_limit() const {
  return placer_.room() + (fpdu_is_unexpected() ? 0 : rest_of_fpdu());
}

Receiver::ReadPlan Receiver::plan_read() {
  const std::size_t limit = input_limit();
  // The client may change a Write's target at any time, so its CRC is summed before it is placed.
  const bool is_write = header_.opcode == Opcode::kWrite;
  if (!fpdus_are_long_ || (crc_ && is_write) || stages_all_ || fpdu_is_unexpected()) {
    return {.direct = {}, .staged = limit};
  }
  // Between messages one read takes a whole FPDU, since a second read would cost more than the
  // copy.
  if (!is_inside_message())
    return {.direct = {}, .staged = std::min(kMaxFpduLimit + kLookahead, limit)};
  Bytes direct = part_ == Part::kPayload ? destination() : Bytes();
  if (is_write && header_.last && !direct.empty()) {
    direct = direct.first(direct.size() - 1);  // take_payload() stores the last byte last.
  }
  return {.direct = direct, .staged = std::min(kLookahead, limit - direct.size())};
}

void Receiver::placed(ConstBytes direct) {
  if (is_send(header_.opcode)) placer_.advance(static_cast<std::uint32_t>(direct.size()));
  count_payload(direct);
}

void Receiver::count_payload(ConstBytes piece) {
  if (crc_) {
    // If the pages of a direct read have been freed since, the FPDU fails its CRC.
    const Crc& polynomial = crc32c();
    std::ignore = os::access_pages([&] { crc_state_ = polynomial.extend(crc_state_, piece); });
  }
  placed_ += static_cast<std::uint32_t>(piece.size());
  if (placed_ == header_.payload) part_ = Part::kTrailer;
}

NDVERBS_FLATTEN void Receiver::consume(ConstBytes input) {
  while (!input.empty() && fault_ == Fault::kNone) {
    switch (part_) {
      case Part::kHeader: take_header(input); break;
      case Part::kPayload: take_payload(input); break;
      case Part::kTrailer: take_trailer(input); break;
    }
  }
}

// True once `into` holds `wanted` bytes.
bool Receiver::gather(ConstBytes& input, std::byte* into, std::uint32_t wanted) {
  const std::size_t count = std::min<std::size_t>(input.size(), wanted - gathered_);
  std::memcpy(into + gathered_, input.data(), count);
  gathered_ += static_cast<std::uint32_t>(count);
  input = input.subspan(count);
  return gathered_ == wanted;
}

// True once head_ holds a whole header whose control word is valid.
bool Receiver::gather_header(ConstBytes& input) {
  const bool is_whole = gathered_ == 0 && input.size() >= kUntaggedHeaderBytes;
  if (is_whole) {
    std::memcpy(head_.data(), input.data(), kUntaggedHeaderBytes);
  } else if (gathered_ < kControlEnd && !gather(input, head_.data(), kControlEnd)) {
    return false;
  }
  fault_ = check_control(head_.data());
  if (fault_ != Fault::kNone) return false;
  const std::uint32_t size =
      header_bytes((load_big<std::uint16_t>(&head_[kControlAt]) & kTaggedBit) != 0);
  if (!is_whole) return gather(input, head_.data(), size);
  input = input.subspan(size);
  return true;
}

void Receiver::take_header(ConstBytes& input) {
  if (!gather_header(input)) return;
  header_ = Header::load(head_.data());
  gathered_ = placed_ = 0;
  part_ = header_.payload > 0 ? Part::kPayload : Part::kTrailer;
  if (crc_) {
    crc_state_ = crc32c().extend(kCrcSeed, {head_.data(), header_.size()});
  }
  // A message's short last FPDU says nothing about the size of what comes next.
  if (!inside_message_ || !header_.last) {
    fpdus_are_long_ = header_.payload >= kLongPayload;
  }
  inside_message_ = !header_.last;
  fail(begin_fpdu());
}

void Receiver::take_payload(ConstBytes& input) {
  ConstBytes piece = input.first(std::min<std::size_t>(input.size(), header_.payload - placed_));
  if (is_send(header_.opcode)) {
    if (!placer_.append(piece)) fail(receive_fault(placer_.failure()));
  } else if (const Bytes space = destination(); !space.empty()) {
    piece = piece.first(std::min(piece.size(), space.size()));
    fail(store(space, piece));
  }
  if (fault_ != Fault::kNone) return;
  input = input.subspan(piece.size());
  count_payload(piece);
}

Fault Receiver::store(Bytes space, ConstBytes piece) {
  if (header_.opcode != Opcode::kWrite) {
    if (copy_registered(space.data(), piece)) return Fault::kNone;
    sender_.oldest_read()->fail_for_bad_buffer();  // Only a Read's sink is the client's memory.
    return Fault::kLocalFailure;
  }
  if (placer_.is_waiting()) {
    return placer_.defer_write(header_.stag_or_queue, header_.offset + placed_, piece)
               ? Fault::kNone
               : Fault::kStreamFailure;
  }
  return place_write(space.data(), piece) ? Fault::kNone : Fault::kAccessForbidden;
}

void Receiver::take_trailer(ConstBytes& input) {
  const std::uint32_t padding = padding_after(header_.payload);
  if (!crc_ && gathered_ == 0 && input.size() >= padding + kCrcBytes) {
    input = input.subspan(padding + kCrcBytes);
  } else if (!gather(input, trailer_.data(), padding + kCrcBytes)) {
    return;
  }
  gathered_ = 0;
  part_ = Part::kHeader;
  if (crc_ && ~crc32c().extend(crc_state_, {trailer_.data(), padding}) !=
                  load_little32(&trailer_[padding])) {
    fault_ = Fault::kBadCrc;
    return;
  }
  fail(finish_fpdu());
  seen_fpdu_ = seen_fpdu_ || fault_ == Fault::kNone;
}

// Records a fault in an FPDU whose header has arrived whole.
void Receiver::fail(Fault fault) {
  if (fault != Fault::kNone) [[unlikely]] {
    fault_ = fault;
    const bool whole_read = header_.opcode == Opcode::kReadRequest && placed_ == kReadRequestBytes;
    terminated_header_bytes_ =
        fault == Fault::kLocalFailure ? 0 : header_.size() + (whole_read ? placed_ : 0);
  }
}

Fault Receiver::begin_fpdu() {
  switch (header_.opcode) {
    case Opcode::kSend:
    case Opcode::kSendSolicited: return begin_send();
    case Opcode::kWrite:
      return Fault::kNone;  // destination() checks the key, and an empty Write needs none.
    case Opcode::kReadResponse: return begin_response();
    case Opcode::kReadRequest:
      return header_.payload == kReadRequestBytes ? begin_control(kReadQueueNumber, read_msn_)
                                                  : Fault::kStreamFailure;
    case Opcode::kTerminate:
      return header_.payload >= kTerminateControlBytes ? Fault::kNone : Fault::kBadFraming;
    default: return Fault::kCannotInvalidate;
  }
}

Fault Receiver::begin_send() {
  if (header_.stag_or_queue != kSendQueueNumber) return Fault::kBadQueue;
  if (header_.msn != send_msn_) return Fault::kBadMsn;
  if (header_.offset != send_offset_) return Fault::kBadOffset;
  if (header_.payload > kMaxTransferBytes - send_offset_) return Fault::kMessageTooLong;
  return std::exchange(inside_send_, true) || placer_.begin() ? Fault::kNone
                                                              : receive_fault(placer_.failure());
}

Fault Receiver::begin_response() {
  if (sender_.is_abandoned()) return Fault::kNone;
  if (sender_.awaits_response() && !sender_.awaits_rtr_response()) sender_.on_delivered();
  const SendRequest* const read = sender_.oldest_read();
  if (!sender_.awaits_response() || (read == nullptr && !sender_.awaits_rtr_response())) {
    return Fault::kUnexpectedOpcode;
  }
  if (header_.stag_or_queue != kPlaceholderStag) return Fault::kTaggedUnknownKey;
  if (discards_response()) return Fault::kNone;
  const std::uint32_t left = read->length - response_offset_;
  const bool fits = header_.last ? header_.payload == left : header_.payload <= left;
  return fits && header_.offset == response_offset_ ? Fault::kNone : Fault::kTaggedOutOfBounds;
}

// siw may answer a zero-length Read with bytes; see Sender::confirm_sends_by_tcp().
bool Receiver::discards_response() const {
  const SendRequest* const read = sender_.is_abandoned() ? nullptr : sender_.oldest_read();
  return read == nullptr || read->length == 0;
}

Fault Receiver::begin_control(std::uint32_t queue, std::uint32_t msn) const {
  if (header_.stag_or_queue != queue) return Fault::kBadQueue;
  if (header_.msn != msn) return Fault::kBadMsn;
  return header_.offset == 0 && header_.last ? Fault::kNone : Fault::kBadOffset;
}

// Where the next bytes of the payload go. Asked afresh for each piece, since a region may have
// been deregistered, or a receive posted, since the last. Gives nothing on a fault.
Bytes Receiver::destination() {
  const std::uint32_t left = header_.payload - placed_;
  Bytes space;
  if (is_send(header_.opcode)) {
    space = placer_.space();
    fail(space.empty() ? receive_fault(placer_.failure()) : Fault::kNone);
  } else if (header_.opcode == Opcode::kWrite) {
    const std::uint64_t address = header_.offset + placed_;
    space = keys_.locate(header_.stag_or_queue, address, left, kRemoteWrite);
    if (space.empty()) {
      fail(write_fault(keys_.check(header_.stag_or_queue, address, left, kRemoteWrite)));
    }
  } else if (header_.opcode == Opcode::kReadResponse && !discards_response()) {
    space = sends_.locate(*sender_.oldest_read(), response_offset_ + placed_);
    fail(space.empty() ? Fault::kLocalFailure : Fault::kNone);
  } else {
    // Only the start of a Terminate matters, and no part of a discarded response. The other bytes
    // overwrite each other in head_.
    const std::uint32_t at = placed_ < kReadRequestBytes ? placed_ : kTerminateControlBytes;
    space = Bytes(head_).subspan(kUntaggedHeaderBytes + at);
  }
  return space.first(std::min<std::size_t>(space.size(), left));
}

Fault Receiver::finish_fpdu() {
  if (is_send(header_.opcode)) {
    send_offset_ += header_.payload;
    if (header_.last) {
      send_offset_ = 0;
      inside_send_ = false;
      ++send_msn_;
      placer_.finish({.solicited = header_.opcode == Opcode::kSendSolicited});
    }
  } else if (header_.opcode == Opcode::kReadResponse && !sender_.is_abandoned()) {
    response_offset_ += header_.payload;
    if (header_.last) {
      response_offset_ = 0;
      sender_.on_read_answered();
    }
  } else if (header_.opcode == Opcode::kReadRequest) {
    return finish_read_request();
  } else if (header_.opcode == Opcode::kTerminate) {
    terminated_ = true;
    return load_terminate(&head_[kUntaggedHeaderBytes]);
  }
  return Fault::kNone;
}

Fault Receiver::finish_read_request() {
  const ReadRequest read = ReadRequest::load(&head_[kUntaggedHeaderBytes]);
  ++read_msn_;
  if (read.length > 0) {
    const Access access =
        keys_.check(read.source_stag, read.source_address, read.length, kRemoteRead);
    if (access != Access::kGranted) return read_fault(access);
  }
  return sender_.queue_response(read) ? Fault::kNone : Fault::kStreamFailure;
}

}  // namespace ndverbs::soft::iwarp
