// Connection data as Linux's verbs provider frames it: one length byte, then the bytes.
#pragma once

#include <algorithm>
#include <array>

#include "core/cm/connector.hpp"
#include "fabric/entry.hpp"

namespace ndverbs::fabric {

inline constexpr std::size_t kMaxConnectionData = 55;

class FramedData {
 public:
  FramedData(const void* data, std::size_t length) {
    if (length > kMaxConnectionData) {
      fail(FI_EINVAL, "{} bytes of connection data are too many; the maximum is {}", length,
           kMaxConnectionData);
    }
    frame_[0] = static_cast<std::uint8_t>(length);
    if (length == 0) return;
    std::copy_n(&required(static_cast<const std::uint8_t*>(data), "param"), length, &frame_[1]);
  }

  core::Bytes bytes() const noexcept { return {frame_.data(), std::size_t{1} + frame_[0]}; }

 private:
  std::array<std::uint8_t, 1 + kMaxConnectionData> frame_{};
};

// The peer's length byte is not trusted: it is cut to the bytes that arrived, and to the limit.
inline core::Bytes unframed(core::Bytes frame) noexcept {
  if (frame.empty()) return {};
  return frame.subspan(1, std::min({std::size_t{frame[0]}, frame.size() - 1, kMaxConnectionData}));
}

}  // namespace ndverbs::fabric
