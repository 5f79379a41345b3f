#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

namespace ndverbs::test {

// The lines written to standard error while an action ran.
class Log {
 public:
  explicit Log(const std::function<void()>& action);

  // Succeeds if some line has all of `parts`.
  [[nodiscard]] testing::AssertionResult has_line(
      std::initializer_list<std::string_view> parts) const;
  // Succeeds if exactly one line is a warning, and it has all of `parts`.
  [[nodiscard]] testing::AssertionResult has_one_warning(
      std::initializer_list<std::string_view> parts) const;
  [[nodiscard]] std::vector<std::string> lines_with(
      std::initializer_list<std::string_view> parts) const;

 private:
  std::string text_;
};

}  // namespace ndverbs::test
