#include "cli/output.hpp"

#include <cstdio>

#include "base/settings.hpp"
#include "base/text.hpp"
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
  os::write_text(log_ ? log_->original() : stderr,
                 fmt::format("{:{}}\r", base::escaped(doing), width));
}

void Output::capture_log() {
  if (!base::text_setting("NDVERBS_LOG_LEVEL") && !base::text_setting("FI_LOG_LEVEL"))
    log_.emplace();
}

std::vector<std::string> Output::take_log() {
  constexpr std::string_view kPrefix = "ndverbs: warn: ";
  const std::string text = log_ ? log_->take() : "";
  std::vector<std::string> lines;
  for (std::string_view line : base::split(text, '\n')) {
    if (line.starts_with(kPrefix)) line.remove_prefix(kPrefix.size());
    if (std::ranges::count(lines, line) == 0) lines.emplace_back(line);
  }
  return lines;
}

void Output::release_log() {
  if (log_) os::write_text(log_->original(), log_->take());
  log_.reset();
}

std::string size_text(std::uint64_t bytes) {
  if (bytes != 0 && bytes % (1 << 20) == 0) return fmt::format("{} MiB", bytes >> 20);
  if (bytes != 0 && bytes % (1 << 10) == 0) return fmt::format("{} KiB", bytes >> 10);
  return fmt::format("{} B", bytes);
}

}  // namespace ndverbs::cli
