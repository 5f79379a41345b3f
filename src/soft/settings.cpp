#include "soft/settings.hpp"

#include "base/first_send.hpp"
#include "base/settings.hpp"
#include "soft/iwarp/frame.hpp"

namespace ndverbs::soft {

std::optional<spi::Transport> chosen_protocol() {
  constexpr std::optional<spi::Transport> kProtocols[] = {
      spi::Transport::kIwarp, spi::Transport::kRoce, spi::Transport::kRoce, std::nullopt};
  return kProtocols[base::choice_setting("NDVERBS_SOFT", {"iwarp", "roce", "rocev2", "off"})
                        .value_or(0)];
}

Settings Settings::from_environment() {
  Settings settings;
  settings.crc = base::switch_setting("NDVERBS_SOFT_CRC").value_or(settings.crc);
  if (const auto bytes =
          base::size_setting("NDVERBS_SOFT_FRAME_SIZE", {iwarp::kSmallestFrameLimit, 65536})) {
    settings.frame_bytes = static_cast<std::uint32_t>(*bytes);
  }
  if (const auto index = base::choice_setting(
          "NDVERBS_SOFT_ROCE_MTU", {"256", "512", "1024", "2048", "4096", "1k", "2k", "4k"})) {
    settings.roce_mtu = 256U << (*index < 5 ? *index : *index - 3);
  }
  if (const auto index = base::choice_setting("NDVERBS_SOFT_ROCE_SOCKET", {"udp", "raw"})) {
    settings.roce_raw_socket = *index == 1;
  }
  settings.backlog_bytes = base::size_setting("NDVERBS_SOFT_BACKLOG", {1, std::uint64_t{1} << 40U})
                               .value_or(settings.backlog_bytes);
  if (const auto count = base::size_setting("NDVERBS_SOFT_TIMEOUT_MS", {100, 3'600'000})) {
    settings.timeout = std::chrono::milliseconds(*count);
  }
  settings.first_send_grace = base::first_send_grace();
  return settings;
}

}  // namespace ndverbs::soft
