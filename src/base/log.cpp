#include "base/log.hpp"

#include <cstdio>
#include <set>

#include "base/settings.hpp"
#include "base/text.hpp"
#include "os/mutex.hpp"
#include "os/terminal.hpp"

// fmt's own code is compiled here, once.
#ifndef FMT_HEADER_ONLY
#include <fmt/format-inl.h>
template auto fmt::detail::thousands_sep_impl(locale_ref) -> thousands_sep_result<char>;
template auto fmt::detail::decimal_point_impl(locale_ref) -> char;
#endif

namespace ndverbs::base {
namespace {

constexpr const char* kLevelNames[] = {"warn", "info", "debug"};

constexpr const char* kLevelSetting = "NDVERBS_LOG_LEVEL";

// The most detailed level to write, or -1 for none. choice_setting() would need the log to warn.
int level_from_environment() {
  const std::string value = text_setting(kLevelSetting).value_or("warn");
  if (const auto index = find_choice(value, {"off", "warn", "info", "debug"})) {
    return static_cast<int>(*index) - 1;
  }
  os::write_text(stderr, fmt::format("ndverbs: warn: {} is '{}'; it takes off, warn, info, debug\n",
                                     kLevelSetting, escaped(value)));
  return 0;
}

bool stderr_enabled(LogLevel level) {
  static const int most_detailed = level_from_environment();
  return static_cast<int>(level) <= most_detailed;
}

void stderr_write(LogLevel level, const char* line) {
  os::write_text(stderr,
                 fmt::format("ndverbs: {}: {}\n", kLevelNames[static_cast<int>(level)], line));
}

LogSink current_sink{stderr_enabled, stderr_write, kLevelSetting};

bool is_new_line(std::string_view line) {
  static os::Mutex mutex;
  static auto& written = *new std::set<std::string>;
  const os::Guard guard(mutex);
  return written.emplace(line).second;
}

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

void warn_user_once(std::string_view line) noexcept {
  try {
    if (!is_new_line(line)) return;
    if (current_sink.enabled(LogLevel::kWarn)) {
      warn("{}", line);
    } else if (!text_setting(current_sink.level_setting) && stderr_enabled(LogLevel::kWarn)) {
      stderr_write(LogLevel::kWarn, escaped(line).c_str());
    }
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): no memory, so no line.
  }
}

}  // namespace ndverbs::base
