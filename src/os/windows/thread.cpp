#include "os/thread.hpp"

#include <process.h>

#include <cerrno>
#include <string_view>
#include <system_error>
#include <utility>

#include "os/completion_port.hpp"
#include "os/futex.hpp"
#include "os/loader_state.hpp"
#include "os/module.hpp"

namespace ndverbs::os {
namespace {

// Windows gives the process's exit code to each thread that it ends, and shows it nowhere else. So
// we keep a handle to our latest thread, which has that code unless it returned by itself.
std::atomic<HANDLE> latest_thread{nullptr};
constexpr DWORD kReturnedByItself = 0x4E445652;

}  // namespace

struct Thread::State {
  enum Stage : std::uint32_t { kStarting, kRunning, kOver };

  static unsigned WINAPI run(void* argument) noexcept {
    const std::unique_ptr<std::shared_ptr<State>> share(
        static_cast<std::shared_ptr<State>*>(argument));
    State& state = **share;
    if (std::uint32_t seen = kStarting; state.stage.compare_exchange_strong(seen, kRunning)) {
      std::exchange(state.body, nullptr)();
      state.stage = kOver;
      futex_wake_all(state.stage);
    }
    return kReturnedByItself;
  }

  std::function<void()> body;
  std::atomic<std::uint32_t> stage{kStarting};
  FileHandle handle;
};

Thread::Thread(std::function<void()> body) : state_(std::make_shared<State>()) {
  // The thread still runs our code after join() has returned.
  [[maybe_unused]] static const bool pinned = (pin_own_module(), true);
  state_->body = std::move(body);
  auto share = std::make_unique<std::shared_ptr<State>>(state_);
  const std::uintptr_t thread = _beginthreadex(nullptr, 0, State::run, share.get(), 0, nullptr);
  if (thread == 0) throw std::system_error(errno, std::generic_category(), "starting a thread");
  [[maybe_unused]] const void* threads_own = share.release();
  state_->handle.reset(reinterpret_cast<HANDLE>(thread));
  HANDLE copy = nullptr;
  DuplicateHandle(GetCurrentProcess(), state_->handle.get(), GetCurrentProcess(), &copy, 0, FALSE,
                  DUPLICATE_SAME_ACCESS);
  if (HANDLE before = latest_thread.exchange(copy)) CloseHandle(before);
}

void Thread::join() noexcept {
  std::uint32_t seen = State::kStarting;
  if (!state_->stage.compare_exchange_strong(seen, State::kOver)) {
    while (state_->stage != State::kOver) futex_wait(state_->stage, State::kRunning, kNever);
  }
  // Wine can crash if a process exits while one of its threads is ending. A thread needs the
  // loader's lock to end, and another thread may hold that, so the wait has a limit.
  constexpr DWORD kEndingMs = 100;
  if (!holds_loader_lock()) WaitForSingleObject(state_->handle.get(), kEndingMs);
  state_.reset();
}

void abandon_exit() noexcept {
  constexpr std::string_view kWhy =
      "ndverbs: error: a DLL's destructor waits for a thread that Windows has ended. The process "
      "exits without running the other destructors\r\n";
  DWORD written = 0;
  WriteFile(GetStdHandle(STD_ERROR_HANDLE), kWhy.data(), kWhy.size(), &written, nullptr);
  DWORD code = 0;
  const bool known = GetExitCodeThread(latest_thread, &code) != 0 && code != kReturnedByItself &&
                     code != STILL_ACTIVE;
  TerminateProcess(GetCurrentProcess(), known ? code : EXIT_FAILURE);
  std::abort();
}

Thread start_background_thread(std::function<void()> body) { return Thread(std::move(body)); }

}  // namespace ndverbs::os
