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
  union {
    std::uint32_t written = 0;  // The length of a Write with immediate data.
    std::uint32_t source_qpn;   // Of a datagram.
  };
  Kind kind = Kind::kMessage;
  bool solicited = false;
  bool is_datagram = false;
};

}  // namespace ndverbs::soft
