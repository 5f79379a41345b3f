// The connection data and packets of libfabric's `verbs;ofi_rxm`, which have not changed from 1.17
// to 2.6. Numbers are little-endian unless noted. rxm reuses its buffers without clearing them, so
// a field that a packet's type does not use can hold anything.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>

namespace ndverbs::rdm {

static_assert(std::endian::native == std::endian::little);

using Bytes = std::span<const std::byte>;

// The most that one packet carries. Both ends must have the same limit.
inline constexpr std::size_t kEagerLimit = 16384;
// A longer message goes by rendezvous. The receiver follows the packet's type, whatever the size.
inline constexpr std::size_t kSegmentedLimit = 8 * kEagerLimit;
inline constexpr std::size_t kMaxBuffers = 4;

enum class FlowControl : std::uint8_t { kUnchanged, kOn, kOff };

struct ConnectData {
  // The versions of this data, of the byte order, and of the control and operation headers.
  static constexpr std::array<std::uint8_t, 4> kVersions{1, 2, 4, 3};

  std::array<std::uint8_t, 4> versions = kVersions;
  std::uint16_t port = 0;  // Where the sender listens.
  FlowControl flow_control = FlowControl::kOn;
  std::uint8_t queue_pair = 0;  // Newer peers can ask for more than one. We accept only the first.
  std::uint32_t eager_limit = kEagerLimit;
  std::uint32_t receive_depth = 0;
  std::int32_t index = 0;  // The other side puts this in every packet.
  std::uint32_t process_id = 0;
};

struct AcceptData {
  std::int32_t index = 0;
  std::uint32_t process_id = 0;
  std::uint32_t receive_depth = 0;
  FlowControl flow_control = FlowControl::kOn;
  std::array<std::uint8_t, 3> padding{};
};

enum class RejectReason : std::uint8_t { kRefused = 1, kAlreadyConnected };

struct RejectData {
  static constexpr std::uint8_t kVersion = 1;

  std::uint8_t version = kVersion;
  RejectReason reason = RejectReason::kRefused;
};

enum class PacketType : std::uint8_t {
  kEager,
  kSegment,
  kRendezvous,
  kReadDone,
  kAtomic,
  kAtomicReply,
  kCredit,
  kWriteReady,
  kWriteDone,
};

// rxm's numbers for the operations. Reads and Writes need no packet.
enum class Operation : std::uint8_t {
  kMessage = 0,
  kTagged = 1,
  kRead = 2,
  kWrite = 4,
  kAtomic = 6,
  kFetch = 7,
  kCompare = 8,
};

constexpr bool is_message(Operation operation) noexcept {
  return operation == Operation::kMessage || operation == Operation::kTagged;
}

enum class SegmentKind : std::uint8_t { kFirst = 1, kMiddle, kLast };

struct Header {
  static constexpr std::uint8_t kControlVersion = 4;
  static constexpr std::uint8_t kOperationVersion = 2;
  static constexpr std::uint32_t kHasData = 0x20000;

  SegmentKind segment_kind() const noexcept { return static_cast<SegmentKind>(control & 3); }

  std::uint8_t control_version = kControlVersion;
  PacketType type = PacketType::kEager;
  std::uint16_t segment_size = 0;
  std::uint32_t segment_number = 0;
  std::int64_t index = 0;
  std::uint64_t id = 0;       // The originator's name for a message or an atomic request.
  std::uint64_t control = 0;  // A count of credits, or a SegmentKind in the low two bits.
  std::uint8_t operation_version = kOperationVersion;
  std::uint8_t unused_rx_index = 0;
  Operation operation = Operation::kMessage;
  std::uint8_t unused_op_data = 0;
  std::uint32_t flags = 0;
  std::uint64_t size = 0;  // Of the whole message.
  std::uint64_t data = 0;  // For the receiver's completion queue.
  std::uint64_t tag = 0;   // In an atomic request or reply, this is an AtomicTag.
};

inline constexpr std::size_t kMaxPacket = sizeof(Header) + kEagerLimit;

struct RemoteBuffer {
  std::uint64_t address;
  std::uint64_t size;  // In bytes, or for an atomic in elements.
  std::uint64_t key;
};

using RemoteBuffers = std::array<RemoteBuffer, kMaxBuffers>;

// The body of kRendezvous and kWriteReady.
struct BufferList {
  RemoteBuffers buffers;
  std::uint8_t count;
  std::array<std::uint8_t, 7> padding;
};

// The body of kAtomic is RemoteBuffers, then the operands, and then the values to compare with.
struct AtomicTag {
  std::uint8_t datatype = 0;
  std::uint8_t op = 0;
  std::uint8_t target_count = 0;
  std::array<std::uint8_t, 5> padding{};
};

// The body of kAtomicReply is a status and a length, of 4 bytes each and big-endian, and then the
// old values.
inline constexpr std::size_t kAtomicReplyPrefix = 8;
inline constexpr std::size_t kMaxAtomicBytes = kEagerLimit - sizeof(RemoteBuffers);

static_assert(sizeof(ConnectData) == 24 && sizeof(AcceptData) == 16 && sizeof(RejectData) == 2 &&
              sizeof(Header) == 64 && sizeof(BufferList) == 104 && sizeof(AtomicTag) == 8);

// Reads a structure from the front of `bytes`, if they hold a whole one.
template <class Wire>
std::optional<Wire> decode(Bytes bytes) noexcept {
  if (bytes.size() < sizeof(Wire)) return std::nullopt;
  Wire wire;
  std::memcpy(&wire, bytes.data(), sizeof wire);
  return wire;
}

template <class Wire>
Bytes bytes_of(const Wire& wire) noexcept {
  return std::as_bytes(std::span(&wire, 1));
}

}  // namespace ndverbs::rdm
