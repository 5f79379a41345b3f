#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "soft/wire/bytes.hpp"

namespace ndverbs::soft {

// What one side proposes for a connection, as in rdma_conn_param. A peer's values are already
// swapped to our point of view: `ird` is its ORD, and `ord` its IRD.
struct ConnParams {
  std::uint32_t ird = 0;
  std::uint32_t ord = 0;
  std::vector<std::byte> private_data;
  std::uint16_t reject_reason = 0;  // Set only by a rejection on RoCE: the reason in its REJ.
  // Set only in our own parameters, from spi::IPathOptions.
  std::optional<std::uint8_t> traffic_class;
  std::optional<std::uint8_t> ack_timeout;
};

}  // namespace ndverbs::soft
