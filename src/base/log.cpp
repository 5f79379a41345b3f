#include "base/log.hpp"

// fmt's own code is compiled here, once.
#include <fmt/format-inl.h>

#include <cstdio>

#include "base/text.hpp"
#include "os/environment.hpp"

template auto fmt::detail::thousands_sep_impl(locale_ref) -> thousands_sep_result<char>;
template auto fmt::detail::decimal_point_impl(locale_ref) -> char;

namespace ndverbs::base {
namespace {

constexpr const char* kLevelNames[] = {"warn", "info", "debug"};

// The most detailed level to write, or -1 for none.
int level_from_environment() {
  const auto value = os::environment_variable("NDVERBS_LOG_LEVEL");
  if (!value) return 0;
  if (equal_ignoring_case(trimmed(*value), "off")) return -1;
  for (int level = 0; level < static_cast<int>(std::size(kLevelNames)); ++level) {
    if (equal_ignoring_case(trimmed(*value), kLevelNames[level])) return level;
  }
  std::fprintf(stderr,
               "ndverbs: warn: NDVERBS_LOG_LEVEL is '%s'; it takes off, warn, info, debug\n",
               escaped(*value).c_str());
  return 0;
}

bool stderr_enabled(LogLevel level) {
  static const int most_detailed = level_from_environment();
  return static_cast<int>(level) <= most_detailed;
}

void stderr_write(LogLevel level, const char* line) {
  std::fprintf(stderr, "ndverbs: %s: %s\n", kLevelNames[static_cast<int>(level)], line);
  std::fflush(stderr);
}

LogSink current_sink{stderr_enabled, stderr_write};

}  // namespace

void set_log_sink(const LogSink& sink) noexcept { current_sink = sink; }

std::string escaped(std::string_view text) {
  std::string result;
  for (const char character : text) {
    const auto byte = static_cast<unsigned char>(character);
    if (byte < 0x20 || byte == 0x7F) {
      result += fmt::format("\\x{:02x}", byte);
    } else {
      result += character;
    }
  }
  return result;
}

void write_log(LogLevel level, fmt::string_view format, fmt::format_args arguments) noexcept {
  try {
    if (current_sink.enabled(level)) {
      current_sink.write(level, escaped(fmt::vformat(format, arguments)).c_str());
    }
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): no memory, so no line.
  }
}

}  // namespace ndverbs::base
