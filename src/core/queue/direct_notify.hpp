// A completion queue's notification that goes straight to the thread that sleeps for it. An
// ordinary one finishes on the dispatcher, which must then wake that thread.
#pragma once

#include <atomic>
#include <memory>

#include "core/device/adapter.hpp"

namespace ndverbs::core {

// It keeps its ND queue alive, so a thread may go on waiting while the CompletionQueue is closed.
// Any thread may call has_fired() and interrupt(). The user keeps arm() and wait() apart.
class DirectNotify {
 public:
  // Null if the adapter and the system have no way to do it.
  static std::shared_ptr<DirectNotify> create(std::shared_ptr<const Adapter> adapter,
                                              spi::IND2CompletionQueue& queue);
  virtual ~DirectNotify() = default;

  // Asks to be told of the next completion. False after a failure, which the ordinary notification
  // then reports.
  virtual bool arm() noexcept = 0;
  virtual bool has_fired() noexcept = 0;
  // Sleeps until has_fired(), interrupt() or the deadline. False if a signal handler ran.
  virtual bool wait(os::Deadline deadline) noexcept = 0;
  // Ends the current wait, or the next one if there is none.
  virtual void interrupt() noexcept = 0;

 protected:
  explicit DirectNotify(std::shared_ptr<const Adapter> adapter) : adapter_(std::move(adapter)) {}

 private:
  friend class DirectWait;

  std::shared_ptr<const Adapter> adapter_;
  std::atomic<bool> is_taken_{false};
};

// One thread's sole use of a DirectNotify, from the arming to the end of the sleep.
class DirectWait {
 public:
  DirectWait() = default;
  ~DirectWait() { end(); }
  DirectWait(const DirectWait&) = delete;
  DirectWait& operator=(const DirectWait&) = delete;

  // Takes `notify` and arms it. False if it is null, has failed, or another thread has it. Call
  // end() before the next begin().
  bool begin(std::shared_ptr<DirectNotify> notify) noexcept {
    if (!notify || notify->is_taken_.exchange(true)) return false;
    notify_ = std::move(notify);
    if (!notify_->arm()) end();
    return notify_ != nullptr;
  }

  void end() noexcept {
    if (notify_) notify_->is_taken_.store(false);
    notify_.reset();
  }

  // Null unless begin() has succeeded.
  DirectNotify* get() const noexcept { return notify_.get(); }

 private:
  std::shared_ptr<DirectNotify> notify_;
};

}  // namespace ndverbs::core
