// What goes into a queue pair, and what comes out of a completion queue.
#pragma once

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
enum class Report : std::uint8_t { kAlways, kNever };

// What is remembered of a posted request.
struct Posted {
  void* context;
  Operation operation;
  Report report;
};

// A send, write or read.
struct Work {
  Posted posted;
  const spi::Sge* sge;
  ULONG sge_count;
  ULONG flags;  // ND's kOp flags.
  std::uint64_t remote_address;
  std::uint32_t remote_key;  // As Linux has it.
  std::uint32_t immediate;   // In host order.
};

struct Completion {
  void* context;
  HRESULT status;
  std::uint32_t length;     // Of a receive that succeeded; otherwise 0.
  std::uint32_t immediate;  // Likewise.
  std::uint32_t queue_pair;
  Operation operation;
};

}  // namespace ndverbs::core
