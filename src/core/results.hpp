// ND's two kinds of result, seen as one.
#pragma once

#include "core/work.hpp"
#include "spi/mana.hpp"

namespace ndverbs::core {

inline ULONG get_results(spi::IND2CompletionQueue& queue, spi::Result* results,
                         ULONG most) noexcept {
  return queue.GetResults(results, most);
}

inline ULONG get_results(spi::IND2CompletionQueue& queue, spi::ManaResult* results,
                         ULONG most) noexcept {
  return static_cast<spi::IND2ManaCompletionQueue&>(queue).GetManaResults(results, most);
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

// The larger kind can say all that the smaller can. Which transmit it was is known from our record.
inline spi::ManaResult widened(const spi::Result& result) noexcept {
  return {result.status,
          result.bytes_transferred,
          result.queue_pair_context,
          result.request_context,
          is_transmit(result) ? spi::ManaRequestType::kSend : spi::ManaRequestType::kReceive,
          0};
}

inline const spi::ManaResult& widened(const spi::ManaResult& result) noexcept { return result; }

}  // namespace ndverbs::core
