#include "support/log.hpp"

#include <algorithm>
#include <sstream>

namespace ndverbs::test {

Log::Log(const std::function<void()>& action) {
  testing::internal::CaptureStderr();
  try {
    action();
  } catch (...) {
    ADD_FAILURE() << testing::internal::GetCapturedStderr();
    throw;
  }
  text_ = testing::internal::GetCapturedStderr();
}

std::vector<std::string> Log::lines_with(std::initializer_list<std::string_view> parts) const {
  std::vector<std::string> found;
  std::istringstream lines(text_);
  for (std::string line; std::getline(lines, line);) {
    if (std::ranges::all_of(
            parts, [&](std::string_view part) { return line.find(part) != std::string::npos; })) {
      found.push_back(line);
    }
  }
  return found;
}

testing::AssertionResult Log::has_line(std::initializer_list<std::string_view> parts) const {
  return testing::AssertionResult(!lines_with(parts).empty()) << "the log was:\n" << text_;
}

testing::AssertionResult Log::has_one_warning(std::initializer_list<std::string_view> parts) const {
  const std::vector<std::string> warnings = lines_with({"<warn>"});
  const std::vector<std::string> matches = lines_with(parts);
  const bool found = warnings.size() == 1 && std::ranges::count(matches, warnings.front()) == 1;
  return testing::AssertionResult(found) << "the log was:\n" << text_;
}

}  // namespace ndverbs::test
