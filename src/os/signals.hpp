// What a thread must know of POSIX's signals and cancellation to sleep inside the library. Windows
// has neither.
#pragma once

namespace ndverbs::os {

// Whether the program has a handler that would make a blocking read fail with EINTR.
bool has_interrupting_handler() noexcept;

// Allows or defers pthread_cancel on this thread, and returns whether it was allowed.
bool allow_cancellation(bool allowed) noexcept;

// Ends the thread, by unwinding, if it has been cancelled.
void act_on_cancellation();

// Defers pthread_cancel, which must not unwind through the library's locks.
class CancellationDeferred {
 public:
  CancellationDeferred() noexcept = default;
  ~CancellationDeferred() { allow_cancellation(was_allowed_); }
  CancellationDeferred(const CancellationDeferred&) = delete;
  CancellationDeferred& operator=(const CancellationDeferred&) = delete;

 private:
  bool was_allowed_ = allow_cancellation(false);
};

}  // namespace ndverbs::os
