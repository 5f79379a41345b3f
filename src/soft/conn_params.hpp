#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "soft/wire/bytes.hpp"

namespace ndverbs::soft {

// What one side proposes for a connection, from the point of view of the side that holds this.
// A peer's offer is therefore already turned round: its outbound reads are our inbound ones.
struct ConnParams {
  std::uint32_t ird = 0;
  std::uint32_t ord = 0;
  std::vector<std::byte> private_data;
  std::uint16_t reject_reason = 0;  // Only of a rejection on RoCE: the reason in its REJ message.
  // Only of our own offer, from spi::IPathOptions.
  std::optional<std::uint8_t> traffic_class;
  std::optional<std::uint8_t> ack_timeout;
};

}  // namespace ndverbs::soft
