// The parts of Connection that turn requests into packets, Reads and Writes.
#include "rdm/connection.hpp"

namespace ndverbs::rdm {
namespace {

// `message` is a Request or an EagerMessage.
template <class Message>
Header header_of(const Message& message, Operation operation, std::uint64_t id,
                 std::size_t size) noexcept {
  return {.id = id,
          .operation = operation,
          .flags = message.data ? Header::kHasData : 0,
          .size = size,
          .data = message.data.value_or(0),
          .tag = message.tag};
}

Header header_of(const Request& request, PacketType type) noexcept {
  Header header = header_of(request, request.operation, request.id, request.buffers.size());
  header.type = type;
  return header;
}

Verb verb_of(const Request& request) noexcept {
  if (request.operation == Operation::kRead) return Verb::kRead;
  return request.data ? Verb::kWriteWithData : Verb::kWrite;
}

// Returns the buffer that holds the byte at `offset`, and makes `offset` relative to it. Past the
// end, that is the last buffer.
template <class Entry>
const Entry& locate(std::span<Entry> buffers, std::size_t& offset) noexcept {
  for (; buffers.size() > 1 && offset >= buffers.front().size; buffers = buffers.subspan(1))
    offset -= buffers.front().size;
  return buffers.front();
}

}  // namespace

bool Connection::can_start(const Request& request) const noexcept {
  return !is_aborted_ && can_post(request.operation != Operation::kWrite || request.data);
}

void Connection::store_header(const Header& header, std::byte* packet) const noexcept {
  (new (packet) Header(header))->index = params_->peers_index;
}

std::span<std::byte> Connection::start_packet(Header header, std::size_t body_size) {
  packet_ = {queue_pair_.packet(sizeof header + body_size), sizeof header + body_size};
  store_header(header, packet_.data());
  return packet_.subspan(sizeof header);
}

void Connection::send_packet(WorkRequest work) noexcept {
  if (params_->has_credits) --credits_;
  work.local = {packet_.data(), packet_.size()};
  queue_pair_.post(work);
}

void Connection::send_last_packet(Request& request) noexcept {
  request.node.unlink();
  send_packet({.request = &request, .is_confirmed = request.is_confirmed});
}

// Sends the packet that has been started, and keeps the request until the peer answers.
void Connection::await_answer(Request& request) {
  unanswered_.emplace(request.id, &request);
  request.node.unlink();
  send_packet();
}

// A failure is left in the request. There is no cache of registrations, since nothing tells us
// when the program frees its memory.
bool Connection::register_buffers(Request& request, MemoryUse use) noexcept {
  for (Buffer& buffer : request.buffers.all()) {
    if (buffer.is_registered) continue;
    auto registration = engine_.host_.register_memory(buffer, use, request.failure);
    if (!registration) return false;
    buffer.token = registration->token;
    buffer.key = registration->key;
    buffer.is_registered = true;
    registration->next = std::move(request.registrations);
    request.registrations = std::move(registration);
  }
  return true;
}

bool Connection::post_next(Request& request) {
  switch (request.step) {
    case Step::kStart: break;
    case Step::kRendezvousRead: return post_pieces(request, Verb::kRead, request.received_size());
    case Step::kReadDone: return post_reply(request, PacketType::kReadDone);
    case Step::kRendezvousWrite: return post_pieces(request, Verb::kWrite, request.message_size);
    case Step::kWriteDone: return post_reply(request, PacketType::kWriteDone);
    case Step::kAtomicReply: return post_reply(request, PacketType::kAtomicReply);
    case Step::kConfirm: return post_confirmation(request);
  }
  switch (request.operation) {
    case Operation::kMessage:
    case Operation::kTagged:
      return request.buffers.size() > kSegmentedLimit ? post_rendezvous(request)
                                                      : post_message(request);
    case Operation::kRead:
    case Operation::kWrite: return post_rma(request);
    case Operation::kAtomic:
    case Operation::kFetch:
    case Operation::kCompare: break;
  }
  return post_atomic(request);
}

bool Connection::try_send(const EagerSend& send, const EagerMessage& message) {
  if (!peer_->queue.empty() || !prepare_for_message()) return false;
  const std::size_t size = message.bytes.size();
  std::byte* packet = queue_pair_.packet(sizeof(Header) + size);
  store_header(header_of(message, send.operation, ++last_id_, size), packet);
  if (params_->has_credits) --credits_;
  if (size != 0) std::memcpy(packet + sizeof(Header), message.bytes.data(), size);
  queue_pair_.post_eager(packet, sizeof(Header) + size, send);
  return true;
}

bool Connection::post_message(Request& request) {
  const std::size_t size = request.buffers.size();
  if (request.offset == 0) request.id = ++last_id_;
  while (prepare_for_message()) {
    const std::size_t part = std::min(size - request.offset, kEagerLimit);
    const bool is_last = request.offset + part == size;
    Header header = header_of(request, PacketType::kEager);
    if (size > kEagerLimit) {
      const SegmentKind later = is_last ? SegmentKind::kLast : SegmentKind::kMiddle;
      header.type = PacketType::kSegment;
      header.segment_size = static_cast<std::uint16_t>(part);
      header.segment_number = static_cast<std::uint32_t>(request.offset / kEagerLimit);
      header.control =
          static_cast<std::uint64_t>(request.offset == 0 ? SegmentKind::kFirst : later);
    }
    request.buffers.read(request.offset, start_packet(header, part));
    request.offset += part;
    if (is_last) {
      send_last_packet(request);
      return true;
    }
    send_packet({.has_more = true});
  }
  return false;
}

// The peer reads the buffers, or with FI_OFI_RXM_USE_RNDV_WRITE asks us to write them.
bool Connection::post_rendezvous(Request& request) {
  if (!can_post(true)) return false;
  if (!register_buffers(request, MemoryUse::kRendezvousSource)) {
    engine_.finish(request);
    return true;
  }
  BufferList list{};
  for (const Buffer& buffer : request.buffers.all()) {
    list.buffers[list.count++] = {reinterpret_cast<std::uintptr_t>(buffer.data), buffer.size,
                                  buffer.key};
  }
  if (!prepare_for_message()) return false;
  request.id = ++last_id_;
  std::memcpy(start_packet(header_of(request, PacketType::kRendezvous), sizeof list).data(), &list,
              sizeof list);
  await_answer(request);
  return true;
}

bool Connection::post_rma(Request& request) {
  const Verb verb = verb_of(request);
  const std::size_t size = request.buffers.size();
  if (!can_post(verb == Verb::kWriteWithData)) return false;
  const bool is_direct = !request.is_inject && request.buffers.all().size() == 1 &&
                         request.buffers.all().front().is_registered;
  // Copying a short Write costs less than registering it.
  if (size == 0 || (verb != Verb::kRead && size <= kEagerLimit && !is_direct)) {
    std::byte* copy = queue_pair_.packet(size);
    request.buffers.read(0, {copy, size});
    if (verb == Verb::kWriteWithData && params_->has_credits) --credits_;
    request.node.unlink();
    post_last({verb,
               {copy, size},
               request.remote.buffers[0].address,
               request.remote.buffers[0].key,
               static_cast<std::uint32_t>(request.data.value_or(0))},
              request);
    return true;
  }
  if (register_buffers(request,
                       verb == Verb::kRead ? MemoryUse::kReadSink : MemoryUse::kWriteSource))
    return post_pieces(request, verb, size);
  engine_.finish(request);
  return true;
}

// Each piece lies in one local and one remote buffer. Only the last carries the CQ data, and only
// its completion counts, since a queue pair finishes its requests in order.
bool Connection::post_pieces(Request& request, Verb verb, std::size_t size) {
  const bool has_data = verb == Verb::kWriteWithData;
  while (can_post(has_data)) {
    std::size_t local_offset = request.offset;
    std::size_t remote_offset = request.offset;
    const Buffer& local = locate(request.buffers.all(), local_offset);
    const RemoteBuffer& remote =
        locate(std::span(request.remote.buffers).first(request.remote.count), remote_offset);
    const auto length = std::min<std::size_t>({size - request.offset, local.size - local_offset,
                                               remote.size - remote_offset, params_->max_transfer});
    request.offset += length;
    const bool is_last = request.offset == size;
    const WorkRequest work{has_data && !is_last ? Verb::kWrite : verb,
                           {local.data + local_offset, length, local.token, true},
                           remote.address + remote_offset,
                           remote.key,
                           static_cast<std::uint32_t>(request.data.value_or(0))};
    if (!is_last) {
      queue_pair_.post(work);
      continue;
    }
    request.node.unlink();
    if (has_data && params_->has_credits) --credits_;
    post_last(work, request);
    return true;
  }
  return false;
}

void Connection::post_last(WorkRequest work, Request& request) noexcept {
  if (request.step == Step::kRendezvousWrite) {
    request.step = Step::kWriteDone;
    replies_.push_back(request.node);
  } else if (request.is_confirmed && work.verb != Verb::kRead &&
             params_->confirms_writes_by_packet) {
    request.step = Step::kConfirm;
    replies_.push_back(request.node);
  } else {
    work.request = &request;
    work.is_confirmed = request.is_confirmed;
  }
  queue_pair_.post(work);
}

bool Connection::post_reply(Request& request, PacketType type) {
  if (!can_post(true)) return false;
  const Header header{.type = type,
                      .id = request.id,
                      .operation = request.operation,
                      .size = request.reply.size(),
                      .tag = request.tag};
  std::ranges::copy(request.reply, start_packet(header, request.reply.size()).begin());
  send_last_packet(request);
  return true;
}

}  // namespace ndverbs::rdm
