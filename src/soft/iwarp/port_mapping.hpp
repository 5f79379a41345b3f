// The iWARP port mapper's protocol, as Linux's iwpmd speaks it. A card listens on another TCP port
// than its program names, and a caller asks for that port over UDP.
#pragma once

#include <algorithm>
#include <array>
#include <optional>

#include "os/address.hpp"
#include "soft/time.hpp"
#include "soft/wire/bytes.hpp"

namespace ndverbs::soft::iwarp {

inline constexpr std::uint16_t kMapperPort = 3935;

struct MapperMessage {
  enum class Type : std::uint8_t { kRequest, kAccept, kAck, kReject };
  static constexpr std::size_t kRequestBytes = 64;
  static constexpr std::size_t kOtherBytes = 48;
  using Storage = std::array<std::byte, kRequestBytes>;

  static std::optional<MapperMessage> parse(ConstBytes datagram);
  // Gives the part of `storage` that it has filled.
  Bytes encode(Storage& storage) const;

  bool operator==(const MapperMessage&) const = default;

  Type type = Type::kRequest;
  std::uint64_t handle = 0;
  os::SocketAddress caller;    // Of the same family as the listener.
  os::SocketAddress listener;  // In an accept, this has the port to connect to.
};

// The answer to a request for a listener of this host, whose ports are never mapped. Answering
// needs no knowledge of the listeners, so one process can answer for all.
std::optional<MapperMessage> answer_to(const MapperMessage& message);

// When a caller repeats its request, and when it stops waiting for the answer.
class MapperTimeouts {
 public:
  // How long a connect that has failed on the unmapped port waits for the mapper.
  static constexpr Duration kAnswerTimeout = std::chrono::milliseconds(200);

  enum class Action : std::uint8_t { kNone, kRepeat, kGiveUp };

  MapperTimeouts() = default;
  // The first request leaves at `now`.
  explicit MapperTimeouts(Time now) : repeat_at_(now + kFirstInterval) {}

  [[nodiscard]] Time deadline() const { return std::min(repeat_at_, expires_at_); }
  Action on_deadline(Time now);
  void on_connect_failed(Time now);

 private:
  static constexpr Duration kFirstInterval = std::chrono::milliseconds(50);
  static constexpr Duration kLastInterval = std::chrono::milliseconds(3200);

  Duration interval_ = kFirstInterval;
  Time repeat_at_ = kNever;
  Time expires_at_ = kNever;
};

}  // namespace ndverbs::soft::iwarp
