// What a fuzz target is, and how it reads its input.
#pragma once

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <vector>

#include "soft/wire/bytes.hpp"

namespace ndverbs::fuzz {

using Data = std::vector<std::byte>;

// A fuzzer's input, which gives zeros once it has run out.
class Input {
 public:
  explicit Input(soft::ConstBytes bytes) : rest_(bytes) {}

  bool empty() const { return rest_.empty(); }

  soft::ConstBytes bytes(std::size_t max_bytes) {
    const soft::ConstBytes taken = rest_.first(std::min(max_bytes, rest_.size()));
    rest_ = rest_.subspan(taken.size());
    return taken;
  }

  template <class Number = std::uint8_t>
  Number number() {
    std::byte digits[sizeof(Number)]{};
    std::ranges::copy(bytes(sizeof digits), digits);
    return soft::load_big<Number>(digits);
  }

 private:
  soft::ConstBytes rest_;
};

struct Target {
  const char* name;
  void (*run)(Input input);
  // Inputs that get deep, made by the product's own encoders.
  std::vector<Data> (*seeds)();
};

inline std::vector<Target>& targets() {
  static std::vector<Target> all;
  return all;
}

inline bool add_target(const Target& target) {
  targets().push_back(target);
  return true;
}

inline void check(bool holds, const char* claim) {
  if (holds) return;
  std::fprintf(stderr, "not so: %s\n", claim);
  std::abort();
}

inline void append(Data& data, std::initializer_list<unsigned> bytes) {
  for (const unsigned byte : bytes) data.push_back(static_cast<std::byte>(byte));
}

inline void append(Data& data, soft::ConstBytes bytes) {
  data.insert(data.end(), bytes.begin(), bytes.end());
}

}  // namespace ndverbs::fuzz
