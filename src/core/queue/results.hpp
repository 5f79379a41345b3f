// Reads ND's standard results and MANA's, which have immediate data, through the same functions.
#pragma once

#include "core/queue/queue_group.hpp"
#include "core/queue/work_request.hpp"
#include "spi/mana.hpp"

namespace ndverbs::core {

inline ULONG get_results(spi::IND2CompletionQueue& queue, spi::Result* results,
                         ULONG max) noexcept {
  return queue.GetResults(results, max);
}

inline ULONG get_results(spi::IND2CompletionQueue& queue, spi::ManaResult* results,
                         ULONG max) noexcept {
  return static_cast<spi::IND2ManaCompletionQueue&>(queue).GetManaResults(results, max);
}

inline bool is_plain_receive(const spi::Result& result) noexcept {
  return result.request_type == spi::RequestType::kReceive;
}

inline bool is_plain_receive(const spi::ManaResult& result) noexcept {
  return result.request_type == spi::ManaRequestType::kReceive;
}

inline bool is_transmit(const spi::Result& result) noexcept { return !is_plain_receive(result); }

// Leaves out what a datagram adds to its type.
inline spi::ManaRequestType type_of(const spi::ManaResult& result) noexcept {
  constexpr UINT32 kMask = ((1U << spi::kManaSourceShift) - 1) & ~spi::kManaDatagramBit;
  return static_cast<spi::ManaRequestType>(static_cast<UINT32>(result.request_type) & kMask);
}

inline bool is_transmit(const spi::ManaResult& result) noexcept {
  return type_of(result) < spi::ManaRequestType::kReceive;
}

// After a failure, only whether the operation is a receive can be trusted.
inline Operation operation_of(const spi::Result& result) noexcept {
  using enum spi::RequestType;
  if (result.request_type == kSend) return Operation::kSend;
  if (result.request_type == kWrite) return Operation::kWrite;
  if (result.request_type == kReceive) return Operation::kReceive;
  return result.request_type == kRead ? Operation::kRead : Operation::kSend;
}

inline Operation operation_of(const spi::ManaResult& result) noexcept {
  if (result.request_type == spi::kManaCompareSwap) return Operation::kCompareSwap;
  if (result.request_type == spi::kManaFetchAdd) return Operation::kFetchAdd;
  switch (type_of(result)) {
    case spi::ManaRequestType::kRead: return Operation::kRead;
    case spi::ManaRequestType::kWrite: return Operation::kWrite;
    case spi::ManaRequestType::kReceiveWithImmediate: return Operation::kReceiveWithImmediate;
    case spi::ManaRequestType::kWriteWithImmediateArrived:
      return Operation::kWriteWithImmediateArrived;
    default: return is_transmit(result) ? Operation::kSend : Operation::kReceive;
  }
}

// Converts a result without matching it to a tracked request.
template <class Result>
NDVERBS_INLINE Completion completion_of(const Result& result) noexcept {
  Completion completion{result.request_context,
                        result.status,
                        result.bytes_transferred,
                        0,
                        QueuePairTable::number_in(result.queue_pair_context),
                        operation_of(result)};
  if constexpr (requires { result.immediate; }) {
    if (delivers_immediate(completion.operation)) completion.immediate = result.immediate;
    const auto type = static_cast<UINT32>(result.request_type);
    completion.is_datagram = (type & spi::kManaDatagramBit) != 0;
    completion.source_qpn = type >> spi::kManaSourceShift;
  }
  return completion;
}

}  // namespace ndverbs::core
