#pragma once

#include <cstdint>

namespace ndverbs::soft {

// What used up a receive.
struct ReceiveInfo {
  enum class Kind : std::uint8_t {
    kUnfinished,
    kMessage,
    kMessageWithImmediate,
    kWriteWithImmediate,
  };

  std::uint32_t immediate = 0;
  std::uint32_t written = 0;  // By such a Write, whose bytes go elsewhere.
  Kind kind = Kind::kMessage;
  bool solicited = false;
};

}  // namespace ndverbs::soft
