#include "cli/output.hpp"

#include <cstdio>

#include "os/terminal.hpp"

namespace ndverbs::cli {

Output::Output(bool json) : json_(json), terminal_(os::errors_go_to_terminal()) {}

void Output::write_line(const std::string& text) {
  progress("");
  os::write_text(stdout, text + "\n");
}

void Output::document(const Json& value, bool one_line) {
  if (json_) write_line(value.dump(one_line ? -1 : 2, ' ', true, Json::error_handler_t::replace));
}

void Output::progress(std::string_view doing) {
  if (!terminal_ || (doing.empty() && progress_width_ == 0)) return;
  const std::size_t width = std::exchange(progress_width_, doing.size());
  os::write_text(stderr, fmt::format("{:{}}\r", base::escaped(doing), width));
}

std::string size_text(std::uint64_t bytes) {
  if (bytes != 0 && bytes % (1 << 20) == 0) return fmt::format("{} MiB", bytes >> 20);
  if (bytes != 0 && bytes % (1 << 10) == 0) return fmt::format("{} KiB", bytes >> 10);
  return fmt::format("{} B", bytes);
}

}  // namespace ndverbs::cli
