#include "os/terminal.hpp"

#include <unistd.h>

namespace ndverbs::os {

bool errors_go_to_terminal() noexcept { return isatty(STDERR_FILENO) != 0; }

void write_text(std::FILE* stream, std::string_view text) {
  std::fwrite(text.data(), 1, text.size(), stream);
  std::fflush(stream);
}

}  // namespace ndverbs::os
