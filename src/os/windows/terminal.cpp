#include "os/terminal.hpp"

#include <io.h>

#include "os/windows/text.hpp"

namespace ndverbs::os {

bool errors_go_to_terminal() noexcept {
  DWORD mode = 0;
  return GetConsoleMode(GetStdHandle(STD_ERROR_HANDLE), &mode) != 0;
}

void write_text(std::FILE* stream, std::string_view text) {
  // A program with no console has streams with no descriptor.
  const int descriptor = _fileno(stream);
  auto* const file =
      descriptor < 0 ? nullptr : reinterpret_cast<HANDLE>(_get_osfhandle(descriptor));
  if (DWORD mode = 0; GetConsoleMode(file, &mode) != 0) {
    std::fflush(stream);
    const std::wstring wide = to_wide(text);
    DWORD written = 0;
    if (WriteConsoleW(file, wide.data(), static_cast<DWORD>(wide.size()), &written, nullptr) != 0)
      return;
  }
  std::fwrite(text.data(), 1, text.size(), stream);
  std::fflush(stream);
}

}  // namespace ndverbs::os
