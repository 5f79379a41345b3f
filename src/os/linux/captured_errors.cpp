#include "os/captured_errors.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <system_error>

namespace ndverbs::os {
namespace {

std::FILE* copy_of_standard_error() {
  const int copy = dup(STDERR_FILENO);
  return copy < 0 ? nullptr : fdopen(copy, "w");
}

}  // namespace

// The pipe does not block, so a writer that fills it loses lines rather than hangs.
CapturedErrors::CapturedErrors() : original_(copy_of_standard_error()) {
  std::array<int, 2> ends{};
  if (original_ == nullptr || pipe2(ends.data(), O_NONBLOCK | O_CLOEXEC) != 0)
    throw std::system_error(errno, std::generic_category(), "capturing the log");
  reader_ = ends[0];
  dup2(ends[1], STDERR_FILENO);
  close(ends[1]);
}

CapturedErrors::~CapturedErrors() {
  dup2(fileno(original_), STDERR_FILENO);
  std::fclose(original_);
  close(reader_);
}

std::string CapturedErrors::take() const {
  std::string text;
  std::array<char, 4096> bytes{};
  for (ssize_t size = 0; (size = read(reader_, bytes.data(), bytes.size())) > 0;)
    text.append(bytes.data(), static_cast<std::size_t>(size));
  return text;
}

}  // namespace ndverbs::os
