#include "soft/settings.hpp"

#include "base/first_send.hpp"
#include "base/settings.hpp"
#include "base/software_choice.hpp"
#include "soft/iwarp/fpdu.hpp"
#include "soft/roce/timeouts.hpp"

namespace ndverbs::soft {

std::optional<spi::Transport> chosen_protocol() {
  base::warn_of_unknown_settings();
  const auto choice = base::checked_software_choice();
  if (choice == base::SoftwareChoice::kOff) return std::nullopt;
  return choice == base::SoftwareChoice::kRoce ? spi::Transport::kRoce : spi::Transport::kIwarp;
}

Settings Settings::from_environment() {
  using namespace std::chrono_literals;
  Settings settings;
  settings.crc = base::switch_setting("NDVERBS_SOFT_CRC").value_or(settings.crc);
  if (const auto bytes =
          base::size_setting("NDVERBS_SOFT_FRAME_SIZE", {iwarp::kMinFpduLimit, 65536})) {
    settings.fpdu_bytes = static_cast<std::uint32_t>(*bytes);
  }
  settings.port_mapper = base::switch_setting("NDVERBS_SOFT_PORT_MAPPER");
  if (const auto index = base::choice_setting(
          "NDVERBS_SOFT_ROCE_MTU", {"256", "512", "1024", "2048", "4096", "1k", "2k", "4k"})) {
    settings.roce_mtu = 256U << (*index < 5 ? *index : *index - 3);
  }
  if (const auto index = base::choice_setting("NDVERBS_SOFT_ROCE_SOCKET", {"udp", "raw"})) {
    settings.roce_raw_socket = *index == 1;
  }
  settings.roce_segmentation =
      base::switch_setting("NDVERBS_SOFT_ROCE_SEGMENTATION").value_or(settings.roce_segmentation);
  settings.roce_traffic_class = static_cast<std::uint8_t>(
      base::size_setting("NDVERBS_SOFT_ROCE_TOS", {0, UINT8_MAX}).value_or(0));
  if (const auto exponent =
          base::size_setting("NDVERBS_SOFT_ROCE_ACK_TIMEOUT", {0, roce::kMaxAckTimeout})) {
    settings.roce_ack_timeout = static_cast<std::uint8_t>(*exponent);
  }
  settings.unexpected_limit =
      base::size_setting("NDVERBS_SOFT_BACKLOG", {1, std::uint64_t{1} << 40U})
          .value_or(settings.unexpected_limit);
  settings.timeout =
      base::time_setting("NDVERBS_SOFT_TIMEOUT_MS", {100ms, 1h}).value_or(settings.timeout);
  settings.first_send_grace = base::first_send_grace();
  return settings;
}

}  // namespace ndverbs::soft
