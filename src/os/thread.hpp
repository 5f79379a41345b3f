#pragma once

#include <functional>
#include <memory>
#include <thread>

namespace ndverbs::os {

#ifdef _WIN32

// As std::thread, but it can be joined in DllMain, where no thread can start or end. join() waits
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

// For a wait that only a thread which Windows has ended could satisfy. It says so, and finishes the
// exit at once, as Windows does when one of its own locks is in that state.
[[noreturn]] void abandon_exit() noexcept;

#else

using Thread = std::thread;

#endif

// A thread of a library's own. It takes none of the program's signals.
Thread start_background_thread(std::function<void()> body);

}  // namespace ndverbs::os
