// What goes into a queue pair, and what comes out of a completion queue.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "spi/verbs_queue_pair.hpp"

namespace ndverbs::core {

enum class Operation : std::uint8_t {
  kReceive,
  kSend,
  kWrite,
  kRead,
  kSendWithImmediate,
  kWriteWithImmediate,
  kCompareSwap,
  kFetchAdd,
  // These two appear only in completions, for a receive that the peer used in that way.
  kReceiveWithImmediate,
  kWriteWithImmediateArrived,
  kCount,
};

struct OperationProperties {
  bool is_receive = false;
  bool has_immediate = false;
};

constexpr OperationProperties properties_of(Operation operation) noexcept {
  switch (operation) {
    case Operation::kReceive: return {.is_receive = true};
    case Operation::kSendWithImmediate:
    case Operation::kWriteWithImmediate: return {.has_immediate = true};
    case Operation::kReceiveWithImmediate:
    case Operation::kWriteWithImmediateArrived: return {.is_receive = true, .has_immediate = true};
    case Operation::kSend:
    case Operation::kWrite:
    case Operation::kRead:
    case Operation::kCompareSwap:
    case Operation::kFetchAdd:
    case Operation::kCount: break;
  }
  return {};
}

// Whether a completion carries immediate data from the peer.
constexpr bool delivers_immediate(Operation operation) noexcept {
  return properties_of(operation).is_receive && properties_of(operation).has_immediate;
}

// A lookup table that is made from a switch, so that the compiler finds a missing operation and
// their order does not matter.
template <class Value>
class ByOperation {
 public:
  constexpr explicit ByOperation(Value (*value_of)(Operation)) {
    for (std::size_t index = 0; index < values_.size(); ++index) {
      values_[index] = value_of(static_cast<Operation>(index));
    }
  }
  constexpr Value operator[](Operation operation) const noexcept {
    return values_[static_cast<std::size_t>(operation)];
  }

 private:
  std::array<Value, static_cast<std::size_t>(Operation::kCount)> values_{};
};

// Whether the program hears how a request ended. ND is asked for a result either way, so that
// tracking stays in step.
enum class Report : std::uint8_t {
  kSignaled,
  kUnsignaled,
  kWithLastPiece,  // A piece of a split read. The last piece reports the first failure.
  kAfterRead,      // Its success is reported once a kConfirmation behind it has succeeded.
  kConfirmation,  // Our own zero-length Read, whose response shows that the peer has all before it.
};

// What is remembered of a posted request.
struct PendingRequest {
  void* context;
  Operation operation;
  Report report;
  std::uint32_t capacity;  // A receive's size in bytes.
};

// The bytes that a receive's buffers hold, as far as a result can count.
inline std::uint32_t capacity_of(const spi::Sge* sge, ULONG count) noexcept {
  std::uint64_t total = 0;
  for (ULONG index = 0; index < count; ++index) total += sge[index].length;
  return static_cast<std::uint32_t>(std::min<std::uint64_t>(total, UINT32_MAX));
}

// A send, write, read or atomic.
struct WorkRequest {
  PendingRequest posted;
  const spi::Sge* sge;
  ULONG sge_count;
  ULONG flags;  // ND's kOp flags.
  std::uint64_t remote_address;
  std::uint32_t remote_key;  // In the byte order that Linux uses.
  std::uint32_t immediate;   // In host order.
  std::uint64_t compare_add;
  std::uint64_t swap;
};

// The peer checks no key for a Read of no bytes, but some cards refuse the key 0.
inline constexpr WorkRequest kConfirmingRead{
    .posted = {nullptr, Operation::kRead, Report::kConfirmation}, .remote_key = 1};

// RDMA reads in flight, from our side's point of view.
struct ReadLimits {
  static constexpr ULONG kUnstated = UINT32_MAX;

  ULONG inbound = kUnstated;
  ULONG outbound = kUnstated;
};

struct Completion {
  void* context;
  HRESULT status;
  std::uint32_t length;     // The bytes received, or 0.
  std::uint32_t immediate;  // 0 unless delivers_immediate().
  std::uint32_t queue_pair;
  Operation operation;
  bool is_datagram;
  std::uint32_t source_qpn;  // Of a datagram.
};

}  // namespace ndverbs::core
