#include "stress/program.hpp"

#include <numeric>
#include <random>

#include "os/environment.hpp"

namespace ndverbs::stress {

std::vector<std::uint32_t> seeds(std::uint32_t divisor) {
  const auto setting = [](const char* name, const char* usual) {
    return std::stoul(os::environment_variable(name).value_or(usual));
  };
  std::vector<std::uint32_t> all((setting("NDVERBS_TEST_PROGRAMS", "200") + divisor - 1) / divisor);
  std::iota(all.begin(), all.end(), setting("NDVERBS_TEST_SEED", "1"));
  return all;
}

Program random_program(std::uint32_t seed) {
  using enum Action;
  constexpr Action kHarmless[] = {kReceive, kReceive, kSend, kSend, kWrite,
                                  kRead,    kPoll,    kPoll, kPoll, kMisuse};
  constexpr Action kHarmful[] = {kShortReceive, kBadWrite, kBadRead, kShutDown, kShutDown};
  constexpr std::size_t kSizes[] = {1, 2, 64, 257, 1500, Step::kLargest + 1};
  std::mt19937 random(seed);
  const auto any_of = [&](const auto& choices) { return choices[random() % std::size(choices)]; };

  Program program(1 + random() % 120);
  for (Step& step : program) {
    step.thread = static_cast<int>(random() % Step::kThreads);
    step.action = any_of(kHarmless);
    const std::size_t bound = any_of(kSizes);
    step.size = random() % bound;
  }
  for (auto harms = seed % 3; harms > 0; --harms) {
    Step& step = program[random() % program.size()];
    step.action = any_of(kHarmful);
    step.size = std::max<std::size_t>(step.size, 1);  // An empty transfer needs no key.
  }
  return program;
}

std::string text_of(const Program& program) {
  constexpr const char* kNames[] = {"receive",  "send",     "write",         "read",
                                    "poll",     "misuse",   "short receive", "bad write",
                                    "bad read", "shut down"};
  std::string text;
  for (const Step& step : program) {
    text += "thread " + std::to_string(step.thread) + ": " + kNames[static_cast<int>(step.action)] +
            " " + std::to_string(step.size) + "\n";
  }
  return text;
}

Program shrink(Program program, const std::function<bool(const Program&)>& fails) {
  for (std::ptrdiff_t length = std::ssize(program) / 2; length > 0; length /= 2) {
    for (std::ptrdiff_t start = 0; start + length <= std::ssize(program);) {
      Program shorter = program;
      shorter.erase(shorter.begin() + start, shorter.begin() + start + length);
      if (fails(shorter)) {
        program = std::move(shorter);
      } else {
        start += length;
      }
    }
  }
  return program;
}

}  // namespace ndverbs::stress
