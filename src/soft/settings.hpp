#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "spi/extensions.hpp"

namespace ndverbs::soft {

// From NDVERBS_SOFT. Empty if the software adapter is off.
std::optional<spi::Transport> chosen_protocol();

// docs/settings.md describes these.
struct Settings {
  static Settings from_environment();

  bool crc = false;
  std::optional<std::uint32_t> fpdu_bytes;
  std::optional<bool> port_mapper;
  std::optional<std::uint32_t> roce_mtu;
  std::optional<bool> roce_raw_socket;
  bool roce_segmentation = true;
  std::uint8_t roce_traffic_class = 0;
  std::optional<std::uint8_t> roce_ack_timeout;
  std::size_t unexpected_limit = std::size_t{16} << 20U;
  std::chrono::milliseconds timeout = std::chrono::seconds(60);
  std::optional<std::chrono::milliseconds> first_send_grace;
};

}  // namespace ndverbs::soft
