#include "os/terminal.hpp"

#include "os/platform.hpp"

namespace ndverbs::os {

bool errors_go_to_terminal() noexcept {
  DWORD mode = 0;
  return GetConsoleMode(GetStdHandle(STD_ERROR_HANDLE), &mode) != 0;
}

}  // namespace ndverbs::os
