// Keeps what any library of the process writes to standard error, so that a command can show it in
// its proper place.
#pragma once

#include <cstdio>
#include <string>

namespace ndverbs::os {

class CapturedErrors {
 public:
  // Throws std::system_error if a system call fails.
  CapturedErrors();
  // Restores standard error. What was not taken is lost.
  ~CapturedErrors();
  CapturedErrors(const CapturedErrors&) = delete;
  CapturedErrors& operator=(const CapturedErrors&) = delete;

  // What has been written since the last call.
  std::string take() const;
  // Where standard error went before.
  std::FILE* original() const noexcept { return original_; }

 private:
  int reader_ = -1;
  std::FILE* original_ = nullptr;
};

}  // namespace ndverbs::os
