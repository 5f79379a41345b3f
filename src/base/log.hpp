// One line of log at a time. Each library has its own sink; the default one writes to stderr, at
// the level in NDVERBS_LOG_LEVEL.
#pragma once

#include <fmt/core.h>
#ifdef FMT_HEADER_ONLY
#include <fmt/format.h>
#endif

#include <string>
#include <string_view>

namespace ndverbs::base {

enum class LogLevel { kWarn, kInfo, kDebug };

struct LogSink {
  bool (*enabled)(LogLevel level);
  void (*write)(LogLevel level, const char* line);
  // The name of the setting that chooses this sink's log level.
  const char* level_setting;
};

// Must be called before any thread logs.
void set_log_sink(const LogSink& sink) noexcept;

// Control characters become \xNN, so that text from a user or a peer stays one line of text.
std::string escaped(std::string_view text);

void write_log(LogLevel level, fmt::string_view format, fmt::format_args arguments) noexcept;

// Warns of a user's mistake, such as a bad setting. Stock libfabric hides warnings by default, so
// the line then goes to standard error, unless the user chose that silence. No line is repeated.
void warn_user_once(std::string_view line) noexcept;

template <class... Arguments>
void log(LogLevel level, fmt::format_string<Arguments...> format,
         Arguments&&... arguments) noexcept {
  write_log(level, format, fmt::make_format_args(arguments...));
}

template <class... Arguments>
void warn(fmt::format_string<Arguments...> format, Arguments&&... arguments) noexcept {
  write_log(LogLevel::kWarn, format, fmt::make_format_args(arguments...));
}

template <class... Arguments>
void info(fmt::format_string<Arguments...> format, Arguments&&... arguments) noexcept {
  write_log(LogLevel::kInfo, format, fmt::make_format_args(arguments...));
}

}  // namespace ndverbs::base
