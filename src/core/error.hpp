// Failures of set-up calls. The data path returns ND statuses instead.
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

// The errno value that says most about a status; EIO where there is none.
int error_number(HRESULT status) noexcept;

// The same for a connection that could not be made, as Linux reports it.
int connect_error_number(HRESULT status) noexcept;

template <class... Arguments>
[[noreturn]] void fail(int number, fmt::format_string<Arguments...> format,
                       Arguments&&... arguments) {
  throw Error(number, fmt::vformat(format, fmt::make_format_args(arguments...)));
}

// `*pointer`, or EINVAL naming the argument.
template <class T>
T& required(T* pointer, const char* name) {
  if (pointer == nullptr) fail(EINVAL, "{} is null", name);
  return *pointer;
}

// Throws unless `status` is success. `action` completes "cannot ...".
void check(HRESULT status, std::string_view action);

// For a catch block: logs the exception in flight, unless it has no text, and returns its errno
// value.
int report_exception() noexcept;

}  // namespace ndverbs::core
