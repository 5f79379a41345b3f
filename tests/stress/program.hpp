// Random programs: legal and illegal calls on both ends of a connection, from several threads.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace ndverbs::stress {

enum class Action : std::uint8_t {
  kReceive,
  kSend,
  kWrite,
  kRead,
  kPoll,
  kMisuse,
  // These may end the connection.
  kShortReceive,
  kBadWrite,
  kBadRead,
  kShutDown,
};

struct Step {
  static constexpr int kThreads = 4;  // The even ones are the client's.
  static constexpr std::size_t kLargest = 9000;

  int thread;
  Action action;
  std::size_t size;  // For kMisuse, this chooses the misuse.
};

using Program = std::vector<Step>;

// Gives NDVERBS_TEST_PROGRAMS seeds from NDVERBS_TEST_SEED on. Slow tests divide that number.
std::vector<std::uint32_t> seeds(std::uint32_t divisor = 1);

Program random_program(std::uint32_t seed);
std::string text_of(const Program& program);

// Drops steps for as long as the program still fails.
Program shrink(Program program, const std::function<bool(const Program&)>& fails);

// Runs a program against the model in model.cpp. Returns the first violation, or an empty string.
std::string run(const Program& program);

}  // namespace ndverbs::stress
