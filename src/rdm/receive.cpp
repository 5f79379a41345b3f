// The parts of Connection that handle a peer's packets. Nothing in a packet is trusted.
#include <cerrno>

#include "base/log.hpp"
#include "rdm/connection.hpp"

namespace ndverbs::rdm {
namespace {

// The bytes that a list offers, up to `wanted`. Nothing if the list is malformed.
std::optional<std::uint64_t> size_of(const std::optional<BufferList>& list,
                                     std::uint64_t wanted) noexcept {
  if (!list || list->count > kMaxBuffers) return std::nullopt;
  std::uint64_t size = 0;
  for (const RemoteBuffer& buffer : std::span(list->buffers).first(list->count))
    size += std::min(buffer.size, wanted - size);
  return size;
}

}  // namespace

void Connection::on_packet(Bytes packet) noexcept {
  if (is_aborted_) return;
  try {
    if (const char* fault = handle(packet)) reject_packet(fault);
  } catch (const std::exception&) {
    drop_packet_for_memory();
  }
  ++used_receives_;
  flush();
}

void Connection::reject_packet(const char* fault) {
  base::warn("ending the connection with {}, which sent {}", peer_->address.text(), fault);
  abort({EPROTO});
}

void Connection::drop_packet_for_memory() noexcept {
  base::warn("ending a connection, since there is no memory for its message");
  abort({ENOMEM});
}

void Connection::on_write_with_data(std::uint32_t data, std::size_t size) noexcept {
  if (is_aborted_) return;
  engine_.host_.report_write(peer_, data, size);
  ++used_receives_;
  flush();
}

const char* Connection::handle(Bytes packet) {
  constexpr const char* kForeign =
      "no packet of ofi_rxm's; on an adapter without immediate data, fi_writedata causes this";
  if (packet.size() < sizeof(Header)) return kForeign;
  Header header;  // decode() would cost each message a second copy of this.
  std::memcpy(&header, packet.data(), sizeof header);
  if (header.control_version != Header::kControlVersion ||
      header.operation_version != Header::kOperationVersion) {
    return kForeign;
  }
  // rxm may send its first grant before it has read our index.
  if (header.type == PacketType::kCredit) {
    credits_ += std::min(header.control, UINT64_MAX - credits_);
    // A grant of one only returns the credit that ours took. Answering it would never end.
    if (header.control > 1) ++used_by_grants_;
    return nullptr;
  }
  if (header.index != index_) return "a packet with another connection's index";
  return header.type == PacketType::kEager ? handle_eager(header, packet) : handle_other(packet);
}

const char* Connection::handle_other(Bytes packet) {
  const Header header = *decode<Header>(packet);
  const Bytes body = packet.subspan(sizeof(Header));
  switch (header.type) {
    case PacketType::kSegment: return handle_segment(header, body);
    case PacketType::kRendezvous: return handle_rendezvous(header, body);
    case PacketType::kAtomic: return handle_atomic(header, body);
    case PacketType::kReadDone:
    case PacketType::kWriteReady:
    case PacketType::kAtomicReply: return handle_answer(header, body);
    default: return "a packet of an unexpected type";
  }
}

const char* Connection::handle_eager(const Header& header, Bytes packet) {
  const Bytes body = packet.subspan(sizeof(Header));
  if (!is_message(header.operation) || header.size != body.size()) return "a malformed message";
  if (Request* receive = engine_.match(header, *peer_)) {
    receive->buffers.write(0, body);
    engine_.finish(*receive);
  } else {
    engine_.keep(header, body, *this);
  }
  return nullptr;
}

// A receive that is too short still takes all of its message's segments, and drops the excess.
const char* Connection::handle_segment(const Header& header, Bytes body) {
  const bool is_first = header.segment_kind() == SegmentKind::kFirst;
  const bool is_last = header.segment_kind() == SegmentKind::kLast;
  // Unfinished messages of no bytes would take parts of a multi-receive buffer without end.
  if (header.segment_size != body.size() ||
      (is_first && (!is_message(header.operation) || header.size == 0)))
    return "a malformed segment";
  const auto [entry, is_new] =
      reassemblies_.try_emplace(header.id, Reassembly{.size = header.size});
  if (is_new != is_first) return "a segment out of order";
  Reassembly& reassembly = entry->second;
  const std::uint64_t left = reassembly.size - reassembly.arrived;
  if (body.size() > left || (is_last && body.size() != left))
    return "segments that do not add up to their message";

  if (is_first) reassembly.receive = engine_.match(header, *peer_);
  if (reassembly.receive != nullptr) {
    reassembly.receive->buffers.write(reassembly.arrived, body);
  } else if (is_first) {
    reassembly.message = &engine_.keep(header, body, *this);
  } else {
    engine_.append(*reassembly.message, body);
  }
  reassembly.arrived += body.size();
  if (!is_last) return nullptr;
  if (reassembly.receive != nullptr) {
    engine_.finish(*reassembly.receive);
  } else {
    reassembly.message->type = PacketType::kEager;
  }
  reassemblies_.erase(entry);
  return nullptr;
}

void Connection::redirect_segments(Request& receive) noexcept {
  Reassembly& reassembly = reassemblies_.find(receive.id)->second;
  reassembly.receive = &receive;
  reassembly.message = nullptr;
}

const char* Connection::handle_rendezvous(const Header& header, Bytes body) {
  if (!is_message(header.operation) || header.size == 0 ||
      size_of(decode<BufferList>(body), header.size) != header.size)
    return "a malformed rendezvous request";
  if (Request* receive = engine_.match(header, *peer_)) {
    start_read(*receive, body);
  } else {
    engine_.keep(header, body.first(sizeof(BufferList)), *this);
  }
  return nullptr;
}

// The sender is answered even if nothing is read, or it would wait for ever.
void Connection::start_read(Request& receive, Bytes buffer_list) noexcept {
  std::memcpy(&receive.remote, buffer_list.data(), sizeof receive.remote);
  receive.buffers.truncate(receive.message_size);
  const bool reads =
      receive.received_size() != 0 && register_buffers(receive, MemoryUse::kReadSink);
  receive.step = reads ? Step::kRendezvousRead : Step::kReadDone;
  (reads ? transfers_ : replies_).push_back(receive.node);
}

const char* Connection::handle_answer(const Header& header, Bytes body) noexcept {
  const auto entry = unanswered_.find(header.id);
  if (entry == unanswered_.end() ||
      is_message(entry->second->operation) == (header.type == PacketType::kAtomicReply)) {
    return "an answer to no request of ours";
  }
  Request& request = *entry->second;
  if (header.type == PacketType::kWriteReady) {
    const auto list = decode<BufferList>(body);
    const auto size = size_of(list, request.buffers.size());
    if (!list || !size) return "a malformed buffer list";
    request.remote = *list;
    request.message_size = *size;
    request.step = *size != 0 ? Step::kRendezvousWrite : Step::kWriteDone;
    (*size != 0 ? transfers_ : replies_).push_back(request.node);
  } else {
    if (header.type == PacketType::kAtomicReply) {
      if (const char* fault = handle_atomic_reply(request, body)) return fault;
    }
    engine_.finish(request);
  }
  unanswered_.erase(entry);
  return nullptr;
}

}  // namespace ndverbs::rdm
