// What a command prints: lines for a person as it goes, or one JSON document at its end.
#pragma once

#include <nlohmann/json.hpp>

#include "base/log.hpp"
#include "os/captured_errors.hpp"

namespace ndverbs::cli {

using Json = nlohmann::ordered_json;

class Output {
 public:
  explicit Output(bool json);

  // Prints a line, except with --json. Control characters in the arguments are escaped.
  template <class... Arguments>
  void line(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    if (!json_)
      write_line(base::escaped(fmt::vformat(format, fmt::make_format_args(arguments...))));
  }

  // Prints JSON, only with --json. A command that runs until stopped prints one document a line.
  void document(const Json& value, bool one_line = false);

  // Shows what is going on now, on a terminal only. The next output replaces it.
  void progress(std::string_view doing);

  // Holds back our libraries' warnings for take_log(), unless the user has chosen a log level.
  void capture_log();
  std::vector<std::string> take_log();
  // Writes what was held back to standard error, where later warnings go too.
  void release_log();

 private:
  void write_line(const std::string& text);

  bool json_;
  bool terminal_;
  std::size_t progress_width_ = 0;
  std::optional<os::CapturedErrors> log_;
};

// Gives text such as "64 B", "4 KiB" or "1 MiB".
std::string size_text(std::uint64_t bytes);

}  // namespace ndverbs::cli
