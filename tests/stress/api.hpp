// What libfabric and verbs have in common, so that one test serves both. A program links either
// fabric_api.cpp or verbs_api.cpp. No call here waits, and a set-up call that fails throws.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>

namespace ndverbs::stress {

inline constexpr std::size_t kDepth = 8;  // The depth of each work queue.

enum class Operation : std::uint8_t { kReceive, kSend, kWrite, kRead };
enum class Queue : std::uint8_t { kReceive, kTransmit };
enum class PostResult : std::uint8_t { kTaken, kFull, kRefused };
enum class Outcome : std::uint8_t { kSuccess, kCancelled, kFailed };
enum class Event : std::uint8_t { kNothing, kConnected, kEnded };

// Calls that must be refused, and have no other effect.
enum class Misuse : std::uint8_t { kTooManyBuffers, kSecondConnect, kStrayAccept, kBusyClose };
inline constexpr int kMisuses = 4;

struct Request {
  Operation operation;
  std::size_t number;
  std::span<char> bytes;  // In the end's memory.
  std::uint64_t remote_address = 0;
  std::uint32_t remote_key = 0;
};

struct Completion {
  std::size_t number;
  Outcome outcome;
  std::size_t length;  // Valid only for a receive that succeeded.
};

// One end of a connection, which has registered `memory` for every use.
class End {
 public:
  virtual ~End() = default;

  virtual std::uint32_t key() const = 0;
  // Connects, or accepts.
  virtual void start() = 0;
  virtual Event poll_event() = 0;
  virtual PostResult post(const Request& request) = 0;
  virtual std::optional<Completion> poll(Queue queue) = 0;
  virtual void shut_down() = 0;
  virtual bool refuses(Misuse misuse) = 0;
};

class Server {
 public:
  virtual ~Server() = default;

  virtual std::uint16_t port() const = 0;
  // Null if no request waits. Throws if the listener has failed.
  virtual std::unique_ptr<End> take_request(std::span<char> memory) = 0;
  // False if no request waits.
  virtual bool drop_request() = 0;
};

std::unique_ptr<Server> listen(const char* host, std::uint16_t port = 0);
std::unique_ptr<End> make_client(const char* host, std::uint16_t port, std::span<char> memory);

}  // namespace ndverbs::stress
