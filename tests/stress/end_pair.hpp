// Two ends in one process, and the steps that take them through a connection.
#pragma once

#include <chrono>
#include <stdexcept>
#include <string>
#include <thread>

#include "stress/api.hpp"

namespace ndverbs::stress {

// A broken promise, as opposed to a failure that was properly reported.
struct Violation : std::logic_error {
  using logic_error::logic_error;
};

inline void require(bool promise, const char* what) {
  if (!promise) throw Violation(what);
}

template <class Ready>
void await(const char* what, Ready ready) {
  const auto start = std::chrono::steady_clock::now();
  while (!ready()) {
    const auto waited = std::chrono::steady_clock::now() - start;
    if (waited > std::chrono::seconds(20)) throw Violation(std::string("hung: ") + what);
    if (waited > std::chrono::milliseconds(5)) std::this_thread::sleep_for(waited / 20);
    std::this_thread::yield();
  }
}

struct Side {
  explicit Side(std::size_t bytes) : memory(bytes, '\0') {}

  // Reads the end's connection events. Returns false once the connection has ended.
  bool is_alive();
  Request request(Operation operation, std::size_t number, std::size_t offset, std::size_t size,
                  const Side* peer = nullptr, std::size_t peer_offset = 0);

  std::string memory;
  std::unique_ptr<End> end;
  bool connected = false;
  bool ended = false;
};

// Each step throws std::runtime_error once a call or the connection has failed.
class EndPair {
 public:
  static constexpr std::size_t kLargest = 70'000;

  // `memory` is the number of bytes that each side registers.
  explicit EndPair(std::size_t memory = 3 * kLargest) : client(memory), server(memory) {}

  void connect();
  // Does a Send, a Write and a Read of `size` bytes, and checks each.
  void transfer(Side& from, Side& to, std::size_t size);
  void disconnect();

  Side client;
  Side server;

 private:
  void require_both_alive();

  std::unique_ptr<Server> listener_;
  char round_ = 0;
};

}  // namespace ndverbs::stress
