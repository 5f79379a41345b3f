// What goes into a queue pair, and what comes out of a completion queue.
#pragma once

#include <algorithm>
#include <cstdint>

#include "spi/nd.hpp"

namespace ndverbs::core {

enum class Operation : std::uint8_t {
  kReceive,
  kSend,
  kWrite,
  kRead,
  kSendWithImmediate,
  kWriteWithImmediate,
  // What a receive turns out to have been used for.
  kReceiveWithImmediate,
  kWriteWithImmediateArrived,
};

constexpr bool is_receive(Operation operation) noexcept {
  return operation == Operation::kReceive || operation >= Operation::kReceiveWithImmediate;
}

// Whether the program hears how a request ended. ND is asked either way, to keep records in step.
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
  std::uint32_t capacity;  // Of a receive, in bytes.
};

// The bytes that a receive's buffers hold, as far as a result can count.
inline std::uint32_t capacity_of(const spi::Sge* sge, ULONG count) noexcept {
  std::uint64_t total = 0;
  for (ULONG index = 0; index < count; ++index) total += sge[index].length;
  return static_cast<std::uint32_t>(std::min<std::uint64_t>(total, UINT32_MAX));
}

// A send, write or read.
struct WorkRequest {
  PendingRequest posted;
  const spi::Sge* sge;
  ULONG sge_count;
  ULONG flags;  // ND's kOp flags.
  std::uint64_t remote_address;
  std::uint32_t remote_key;  // As Linux has it.
  std::uint32_t immediate;   // In host order.
};

// The peer checks no key for a Read of no bytes, but some cards refuse the key 0.
inline constexpr WorkRequest kConfirmingRead{
    .posted = {nullptr, Operation::kRead, Report::kConfirmation}, .remote_key = 1};

struct Completion {
  void* context;
  HRESULT status;
  std::uint32_t length;     // Of a receive that succeeded; otherwise 0.
  std::uint32_t immediate;  // Likewise.
  std::uint32_t queue_pair;
  Operation operation;
};

}  // namespace ndverbs::core
