// The exception that set-up calls throw. The data path returns ND statuses instead.
#pragma once

#include <cerrno>
#include <stdexcept>
#include <string>

#include "base/log.hpp"
#include "spi/status.hpp"

namespace ndverbs::core {

class Error : public std::runtime_error {
 public:
  Error(int number, const std::string& cause) : std::runtime_error(cause), number_(number) {}

  // An errno value, which is also libfabric's code.
  int number() const noexcept { return number_; }

 private:
  int number_;
};

// The errno value closest to an ND status, or EIO if none is close.
int error_number(HRESULT status) noexcept;

// The errno value that Linux would report for a connection attempt that failed with `status`.
int connect_error_number(HRESULT status) noexcept;

template <class... Arguments>
[[noreturn]] void fail(int number, fmt::format_string<Arguments...> format,
                       Arguments&&... arguments) {
  throw Error(number, fmt::vformat(format, fmt::make_format_args(arguments...)));
}

// Returns `*pointer`. If the pointer is null, throws EINVAL with the argument's name.
template <class T>
T& required(T* pointer, const char* name) {
  if (pointer == nullptr) fail(EINVAL, "{} is null", name);
  return *pointer;
}

// Throws unless `status` is success. `action` completes "cannot ...".
void check(HRESULT status, std::string_view action);

// Logs the current exception, unless it has no text, and returns its errno value. Call this only
// from a catch block.
int report_exception() noexcept;

}  // namespace ndverbs::core
