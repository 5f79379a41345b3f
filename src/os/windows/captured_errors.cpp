#include "os/captured_errors.hpp"

#include <fcntl.h>
#include <io.h>

#include <array>
#include <cerrno>
#include <system_error>

#include "os/platform.hpp"

namespace ndverbs::os {

// A writer that filled the pipe would wait, so it holds far more than any run's warnings.
CapturedErrors::CapturedErrors() : original_(_fdopen(_dup(_fileno(stderr)), "w")) {
  constexpr unsigned kPipeBytes = 1U << 20;
  std::array<int, 2> ends{};
  if (original_ == nullptr || _pipe(ends.data(), kPipeBytes, _O_BINARY | _O_NOINHERIT) != 0)
    throw std::system_error(errno, std::generic_category(), "capturing the log");
  reader_ = ends[0];
  _dup2(ends[1], _fileno(stderr));
  _close(ends[1]);
}

CapturedErrors::~CapturedErrors() {
  _dup2(_fileno(original_), _fileno(stderr));
  std::fclose(original_);
  _close(reader_);
}

std::string CapturedErrors::take() const {
  DWORD size = 0;
  PeekNamedPipe(reinterpret_cast<HANDLE>(_get_osfhandle(reader_)), nullptr, 0, nullptr, &size,
                nullptr);
  std::string text(size, '\0');
  if (size != 0 && _read(reader_, text.data(), size) < 0) text.clear();
  return text;
}

}  // namespace ndverbs::os
