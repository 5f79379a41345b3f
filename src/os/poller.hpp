// Learning which sockets are ready, at a cost that does not grow with the idle ones.
#pragma once

#include <memory>

#include "os/mutex.hpp"

namespace ndverbs::os {

using SocketEvents = unsigned;
inline constexpr SocketEvents kReadable = 1;
inline constexpr SocketEvents kWritable = 2;
// The peer has closed, or the connection has failed. Reported whenever the interest is not zero.
inline constexpr SocketEvents kHungUp = 4;

// The poller is level-triggered, and may report a socket that is no longer ready. Every call is
// made with one mutex held. The constructor throws std::system_error if a system call fails.
class Poller {
  struct State;

 public:
  class Watcher {
   public:
    // May change or drop any watch.
    virtual void on_ready(SocketEvents events) noexcept = 0;

   protected:
    ~Watcher() = default;
  };

  struct Entry;
  struct Forget {
    void operator()(Entry* entry) const noexcept;
  };
  // A watch must be destroyed before its socket is closed.
  using Watch = std::unique_ptr<Entry, Forget>;

  Poller();
  ~Poller();
  Poller(const Poller&) = delete;
  Poller& operator=(const Poller&) = delete;

  // A new watch reports nothing until set_interest() is called.
  Watch watch(SocketHandle socket, Watcher& watcher);
  // False if the system is out of resources.
  static bool set_interest(Entry& entry, SocketEvents interest) noexcept;

  // While a caller reads a socket in a loop, watching it too only slows each packet down. A
  // suspended watch need not report its socket while its sole interest is kReadable. Returns false
  // if the system is out of resources.
  static bool suspend_watch(Entry& entry, bool suspended) noexcept;

  // Calls the watchers of the sockets that are ready now.
  void dispatch() noexcept;
  // Sleeps without the lock until a socket is ready, then dispatches. Only one thread may wait.
  // False if a signal handler ran.
  bool wait(Lock& lock, Deadline deadline) noexcept;
  // Returns once the system has released the sockets whose watches were destroyed, and so their
  // ports. The call may drop the lock, and call watchers.
  void finish_forgetting(Lock& lock) noexcept;
  // Ends the current wait, if there is one.
  void wake() noexcept;

 private:
  std::unique_ptr<State> state_;
};

}  // namespace ndverbs::os
