#include "soft/iwarp/sender.hpp"

#include <algorithm>
#include <utility>

#include "soft/queues/copy.hpp"
#include "soft/wire/crc.hpp"

namespace ndverbs::soft::iwarp {
namespace {

// A shorter piece is cheaper to copy than to hand to the kernel as a slice of its own.
constexpr std::size_t kShortestSlice = 1024;
// With the CRC on, a short batch lets the peer work while we sum, and keeps the data in cache.
constexpr std::size_t kBatchBytes = std::size_t{2} << 20U;
constexpr std::size_t kBatchBytesWithCrc = std::size_t{512} * 1024;

// An inline request's payload is in our own memory. `request` is null for a Read Response.
bool copy_payload(std::byte* to, ConstBytes from, const SendRequest* request) {
  if (request == nullptr || !request->has(spi::kOpInline)) return copy_registered(to, from);
  std::memcpy(to, from.data(), from.size());
  return true;
}

}  // namespace

Sender::Sender(WorkQueues& queues, const MpaParams& params)
    : sends_(queues.sends()),
      placer_(queues.placer()),
      keys_(queues.keys()),
      cursor_{.empty_write = params.sends_rtr_write, .empty_read = params.sends_rtr_read},
      read_limit_(params.ord),
      crc_(params.crc),
      awaits_first_fpdu_(params.role == Role::kResponder),
      rtr_read_unanswered_(params.sends_rtr_read) {}

void Sender::set_max_fpdu(std::uint32_t bytes) {
  max_fpdu_ = std::clamp(bytes, kMinFpduLimit, kMaxFpduLimit) & ~3U;
}

void Sender::align_fpdus(std::uint32_t segment_size) {
  segment_size_ = segment_size >= max_fpdu_ ? segment_size : 0;
}

std::uint32_t Sender::room_in_segment(std::size_t batch_offset) const {
  return segment_size_ - static_cast<std::uint32_t>(batch_offset % segment_size_);
}

// An FPDU is cut to fill its TCP segment, so that one write can hold many segments. A very short
// message is not worth cutting, and goes into the next batch if it does not fit.
std::uint32_t Sender::fpdu_limit_at(std::size_t batch_offset) const {
  if (!aligns_fpdus()) return max_fpdu_;
  return std::clamp(room_in_segment(batch_offset) & ~3U, kMinFpduLimit, max_fpdu_);
}

NDVERBS_FLATTEN Fault Sender::fill(Batch& batch) {
  batch.rewind({});
  if (truncated_) return Fault::kLocalFailure;
  if (!partial_fpdu_.empty()) {
    batch.refer(partial_fpdu_.bytes());
    return Fault::kNone;
  }
  after_batch_ = cursor_;
  const std::size_t enough = crc_ ? kBatchBytesWithCrc : kBatchBytes;
  while (!awaits_first_fpdu_ && batch.bytes() < enough && batch.has_room(max_fpdu_, 2 * kMaxSges)) {
    Cursor ahead = after_batch_;
    Fpdu fpdu{.limit = fpdu_limit_at(batch.bytes())};
    const bool found = next_fpdu(ahead, fpdu);
    if (aligns_fpdus() && found && fpdu.header.fpdu_size() > room_in_segment(batch.bytes())) break;
    const Batch::Mark before = batch.mark();
    if (const Fault fault = found ? append(batch, fpdu) : Fault::kNone; fault != Fault::kNone) {
      // The earlier FPDUs still go out. The fault is met again at the start of a batch.
      batch.rewind(before);
      return batch.bytes() == 0 ? fault : Fault::kNone;
    }
    after_batch_ = ahead;
    if (!found || !has_work_at(after_batch_)) break;
  }
  return Fault::kNone;
}

NDVERBS_FLATTEN void Sender::advance(Batch& batch, std::size_t written) {
  if (!partial_fpdu_.empty()) {
    partial_fpdu_.consume(written);
  } else if (written == batch.bytes()) {
    cursor_ = after_batch_;
  } else {
    keep_partial_fpdu(batch, written);
  }
  if (partial_fpdu_.empty() && !truncated_) {
    sent_ = cursor_.requests;
  }
  for (; cursor_.responses > 0; --cursor_.responses) {
    responses_.pop();
  }
  retire();
}

bool Sender::queue_response(const ReadRequest& request) {
  if (abandoned_) return true;
  if (responses_.full()) return false;
  responses_.push({request, placer_.mark()});
  return true;
}

// Whatever was sent before the oldest Read has completed, so that Read is the oldest request.
SendRequest* Sender::oldest_read() const {
  return !rtr_read_unanswered_ && sent_ > 0 ? &sends_[0] : nullptr;
}

void Sender::on_read_answered() {
  --cursor_.reads_in_flight;
  if (!std::exchange(rtr_read_unanswered_, false)) {
    complete_oldest();
    retire();
  }
}

void Sender::on_delivered() {
  while (awaits_tcp_ack()) {
    complete_oldest();
    retire();
  }
}

bool Sender::append_closing_read() {
  if (awaits_first_fpdu_ || read_limit_ == 0 || cursor_.reads_in_flight > 0 || cursor_.offset > 0)
    return false;
  Fpdu fpdu;
  make_read_fpdu(cursor_, fpdu);
  std::byte* const start = partial_fpdu_.space();
  fpdu.header.store(start);
  ReadRequest{}.store(start + fpdu.header.size());
  write_crc({start, fpdu.header.fpdu_size()}, crc_);
  partial_fpdu_.grow(fpdu.header.fpdu_size());
  return true;
}

// Requests and Read Responses alternate as whole messages, since peers forbid most interleaving.
bool Sender::next_fpdu(Cursor& cursor, Fpdu& fpdu) const {
  if (cursor.offset == 0) {
    if (std::exchange(cursor.empty_write, false)) {
      fpdu.header = {.opcode = Opcode::kWrite, .stag_or_queue = kPlaceholderStag};
      return true;
    }
    if (std::exchange(cursor.empty_read, false)) {
      make_read_fpdu(cursor, fpdu);
      return true;
    }
    const bool can_request = request_is_ready(cursor);
    const bool can_respond = cursor.responses < responses_.size() &&
                             placer_.has_passed(responses_[cursor.responses].placer_mark);
    if (!can_request && !can_respond) return false;
    cursor.responding = can_respond && !(can_request && cursor.responding);
  }
  if (cursor.responding) {
    make_response_fpdu(cursor, fpdu);
  } else {
    make_request_fpdu(cursor, fpdu);
  }
  return true;
}

// Steps over requests that put nothing on the wire.
bool Sender::request_is_ready(Cursor& cursor) const {
  for (; cursor.requests < sends_.size(); ++cursor.requests) {
    SendRequest& request = sends_[cursor.requests];
    if (request.has(spi::kOpReadFence) && cursor.reads_in_flight > 0) return false;
    if (request.type == spi::RequestType::kRead) {
      request.awaits_tcp_ack = confirms_by_tcp_ && cursor.follows_send && request.length == 0 &&
                               request.status == spi::kSuccess;
      if (request.awaits_tcp_ack) continue;
      return cursor.reads_in_flight < std::max(read_limit_, 1U);
    }
    if (!request.is_local() || request.status != spi::kSuccess) return true;
  }
  return false;
}

void Sender::make_request_fpdu(Cursor& cursor, Fpdu& fpdu) const {
  SendRequest& request = sends_[cursor.requests];
  fpdu.request = &request;
  if (request.type == spi::RequestType::kRead) {
    make_read_fpdu(cursor, fpdu);
  } else if (request.type == spi::RequestType::kWrite) {
    fpdu.header = {.opcode = Opcode::kWrite,
                   .stag_or_queue = request.remote_key,
                   .offset = request.remote_address};
    cut(cursor, fpdu, request.length);
  } else {
    const bool solicited = request.has(spi::kOpSolicitEvent);
    fpdu.header = {.opcode = solicited ? Opcode::kSendSolicited : Opcode::kSend,
                   .stag_or_queue = kSendQueueNumber,
                   .msn = cursor.send_msn};
    cut(cursor, fpdu, request.length);
    cursor.send_msn += fpdu.header.last ? 1 : 0;
  }
  cursor.requests += fpdu.header.last ? 1 : 0;
  cursor.follows_send = request.type == spi::RequestType::kSend;
}

void Sender::make_response_fpdu(Cursor& cursor, Fpdu& fpdu) const {
  const ReadRequest& read = responses_[cursor.responses].read;
  fpdu.response_to = &read;
  fpdu.header = {.opcode = Opcode::kReadResponse,
                 .stag_or_queue = read.sink_stag,
                 .offset = read.sink_address};
  cut(cursor, fpdu, read.length);
  cursor.responses += fpdu.header.last ? 1 : 0;
}

void Sender::make_read_fpdu(Cursor& cursor, Fpdu& fpdu) {
  fpdu.header = {.opcode = Opcode::kReadRequest,
                 .payload = kReadRequestBytes,
                 .stag_or_queue = kReadQueueNumber,
                 .msn = cursor.read_msn++};
  ++cursor.reads_in_flight;
}

// Gives the FPDU as much of its message as fits.
void Sender::cut(Cursor& cursor, Fpdu& fpdu, std::uint32_t message_length) {
  Header& header = fpdu.header;
  const std::uint32_t left = message_length - cursor.offset;
  fpdu.offset = cursor.offset;
  header.offset += cursor.offset;
  header.payload = std::min(left, fpdu.limit - header.size() - kCrcBytes);
  header.last = header.payload == left;
  cursor.offset = header.last ? 0 : cursor.offset + header.payload;
}

Fault Sender::append(Batch& batch, const Fpdu& fpdu) {
  const Header& header = fpdu.header;
  SendRequest* const request = fpdu.request;
  const bool is_read = header.opcode == Opcode::kReadRequest;
  if (request != nullptr && is_read && read_limit_ == 0) {
    request->status = spi::kDataError;
  }
  if (request != nullptr && request->status != spi::kSuccess) return Fault::kLocalFailure;

  const std::size_t fixed_bytes = header.size() + (is_read ? kReadRequestBytes : 0);
  std::byte* const fixed = batch.extend(fixed_bytes);
  header.store(fixed);
  if (is_read) {
    const ReadRequest read = request == nullptr
                                 ? ReadRequest{}
                                 : ReadRequest{.length = request->length,
                                               .source_stag = request->remote_key,
                                               .source_address = request->remote_address};
    read.store(fixed + header.size());
  }
  std::uint32_t crc = crc_ ? crc32c().extend(kCrcSeed, {fixed, fixed_bytes}) : 0;
  if (const Fault fault = is_read ? Fault::kNone : append_payload(batch, fpdu, crc);
      fault != Fault::kNone) {
    return fault;
  }

  const std::uint32_t padding = padding_after(header.payload);
  std::byte* const trailer = batch.extend(padding + kCrcBytes);
  store_little32(trailer, 0);
  store_little32(trailer + padding, crc_ ? ~crc32c().extend(crc, {trailer, padding}) : 0);
  return Fault::kNone;
}

Fault Sender::append_payload(Batch& batch, const Fpdu& fpdu, std::uint32_t& crc) {
  const ReadRequest* const read = fpdu.response_to;
  // The client may change memory while a peer reads it, so a response's CRC is taken from a copy.
  const bool must_copy = copies_all_ || (crc_ && read != nullptr);
  const std::uint32_t end = fpdu.offset + fpdu.header.payload;
  for (std::uint32_t offset = fpdu.offset; offset < end;) {
    ConstBytes piece = read == nullptr
                           ? sends_.locate(*fpdu.request, offset)
                           : keys_.locate(read->source_stag, read->source_address + offset,
                                          end - offset, kRemoteRead);
    if (piece.empty()) return read == nullptr ? Fault::kLocalFailure : Fault::kReadUnknownKey;
    piece = piece.first(std::min<std::size_t>(piece.size(), end - offset));
    bool readable = true;
    if (must_copy || piece.size() < kShortestSlice) {
      std::byte* const copy = batch.extend(piece.size());
      readable = copy_payload(copy, piece, fpdu.request);
      piece = {copy, piece.size()};
    } else {
      batch.refer(piece);
    }
    if (crc_ && readable) {
      const Crc& polynomial = crc32c();
      readable = os::access_pages([&] { crc = polynomial.extend(crc, piece); });
    }
    if (!readable) [[unlikely]] {
      if (read != nullptr) return Fault::kAccessForbidden;
      fpdu.request->fail_for_bad_buffer();
      return Fault::kLocalFailure;
    }
    offset += static_cast<std::uint32_t>(piece.size());
  }
  return Fault::kNone;
}

// Moves the cursor past every FPDU that the socket has begun, and saves the rest of the last.
void Sender::keep_partial_fpdu(Batch& batch, std::size_t written) {
  std::size_t fpdus_end = 0;
  Fpdu fpdu;
  while (fpdus_end < written) {
    sent_ = cursor_.requests;
    fpdu = {.limit = fpdu_limit_at(fpdus_end)};
    next_fpdu(cursor_, fpdu);
    fpdus_end += fpdu.header.fpdu_size();
  }
  std::size_t skip = written;
  std::size_t wanted = fpdus_end - written;
  for (const ConstBytes slice : batch.slices()) {
    const std::size_t skipped = std::min(skip, slice.size());
    const std::size_t count = std::min(wanted, slice.size() - skipped);
    if (!copy_registered(partial_fpdu_.space(), slice.subspan(skipped, count))) [[unlikely]] {
      if (fpdu.request != nullptr) fpdu.request->fail_for_bad_buffer();
      partial_fpdu_.consume(partial_fpdu_.bytes().size());
      truncated_ = true;
      return;
    }
    partial_fpdu_.grow(count);
    skip -= skipped;
    wanted -= count;
  }
}

void Sender::retire() {
  while (sent_ > 0 && sends_[0].type != spi::RequestType::kRead) {
    complete_oldest();
  }
}

void Sender::complete_oldest() {
  sends_.complete_oldest();
  has_completed_request_ = true;
  --sent_;
  --cursor_.requests;
}

}  // namespace ndverbs::soft::iwarp
