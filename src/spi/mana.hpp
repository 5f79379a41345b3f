// Immediate data, which NetworkDirect lacks, in the layout that Microsoft published for its MANA
// adapter. A client asks for these interfaces when it creates the queues.
#pragma once

#include "spi/nd.hpp"

namespace ndverbs::spi {

// ND2_MANA_REQUEST_TYPE, which is numbered unlike RequestType.
enum class ManaRequestType : std::int32_t {
  kSend = 0,
  kBind = 1,
  kInvalidate = 2,
  kRead = 3,
  kWrite = 4,
  kReceive = 128,
  kReceiveWithInvalidate = 129,
  kReceiveWithImmediate = 130,
  kWriteWithImmediateArrived = 131,  // Consumes a receive, and leaves its buffers untouched.
};

// ND2_MANA_RESULT
struct ManaResult {
  HRESULT status;
  ULONG bytes_transferred;
  void* queue_pair_context;
  void* request_context;
  ManaRequestType request_type;
  UINT32 immediate;
};

static_assert(sizeof(ManaResult) == 32);

struct IND2ManaCompletionQueue : IND2CompletionQueue {
  static constexpr GUID kIid{
      0x28925856, 0x4FCC, 0x4479, {0x91, 0x5C, 0x03, 0x44, 0x26, 0xA5, 0x0B, 0x9E}};

  virtual ULONG GetManaResults(ManaResult* results, ULONG capacity) noexcept = 0;
};

// Microsoft does not state the byte order of immediate data. We take it as a number in host order,
// which goes on the wire big-endian.
struct IND2ManaQueuePair : IND2QueuePair {
  static constexpr GUID kIid{
      0x8B1811D5, 0x52DD, 0x4084, {0x81, 0x19, 0x15, 0xC1, 0x1A, 0xB3, 0x2F, 0xB9}};

  virtual HRESULT SendWithImmediate(void* request_context, const Sge* sge, ULONG sge_count,
                                    ULONG flags, UINT32 immediate) noexcept = 0;
  virtual HRESULT WriteWithImmediate(void* request_context, const Sge* sge, ULONG sge_count,
                                     UINT64 remote_address, UINT32 remote_token, ULONG flags,
                                     UINT32 immediate) noexcept = 0;
};

}  // namespace ndverbs::spi
