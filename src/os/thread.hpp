#pragma once

#include <functional>
#include <memory>
#include <thread>

namespace ndverbs::os {

#ifdef _WIN32

// A std::thread that can be joined in DllMain, where no thread can start or end. There join() waits
// only for the body to return, and a body that has not begun by then never runs.
class Thread {
 public:
  Thread() = default;
  explicit Thread(std::function<void()> body);
  Thread(Thread&&) = default;
  Thread& operator=(Thread&&) = default;

  bool joinable() const noexcept { return state_ != nullptr; }
  void join() noexcept;
  void detach() noexcept { state_.reset(); }

 private:
  struct State;
  std::shared_ptr<State> state_;
};

// Called instead of waiting for a thread that Windows has ended. Prints an error and finishes the
// exit at once, as Windows does when one of its own locks is in that state.
[[noreturn]] void abandon_exit() noexcept;

#else

using Thread = std::thread;

#endif

// Starts a thread for the library's own use, which takes none of the program's signals.
Thread start_background_thread(std::function<void()> body);

}  // namespace ndverbs::os
