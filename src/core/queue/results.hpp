// ND's two kinds of result, seen as one.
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

inline bool is_transmit(const spi::ManaResult& result) noexcept {
  return result.request_type < spi::ManaRequestType::kReceive;
}

// What a result is of. After a failure, a receive's kind means nothing.
inline Operation operation_of(const spi::Result& result) noexcept {
  using enum Operation;
  static constexpr Operation kByType[] = {kReceive, kSend, kSend, kSend, kRead, kWrite};
  return kByType[static_cast<std::size_t>(result.request_type)];
}

inline Operation operation_of(const spi::ManaResult& result) noexcept {
  switch (result.request_type) {
    case spi::ManaRequestType::kRead: return Operation::kRead;
    case spi::ManaRequestType::kWrite: return Operation::kWrite;
    case spi::ManaRequestType::kReceiveWithImmediate: return Operation::kReceiveWithImmediate;
    case spi::ManaRequestType::kWriteWithImmediateArrived:
      return Operation::kWriteWithImmediateArrived;
    default: return is_transmit(result) ? Operation::kSend : Operation::kReceive;
  }
}

// A result as ND gave it, with no record behind it.
template <class Result>
NDVERBS_INLINE Completion completion_of(const Result& result) noexcept {
  Completion completion{result.request_context,
                        result.status,
                        result.bytes_transferred,
                        0,
                        QueuePairTable::number_in(result.queue_pair_context),
                        operation_of(result)};
  if constexpr (requires { result.immediate; }) {
    if (completion.operation >= Operation::kReceiveWithImmediate)
      completion.immediate = result.immediate;
  }
  return completion;
}

}  // namespace ndverbs::core
