// Learning which sockets are ready, at a cost that does not grow with the idle ones.
#pragma once

#include <memory>

#include "os/mutex.hpp"

namespace ndverbs::os {

using SocketEvents = unsigned;
inline constexpr SocketEvents kReadable = 1;
inline constexpr SocketEvents kWritable = 2;
// The peer has closed, or the connection has failed. Reported with any interest but none.
inline constexpr SocketEvents kHungUp = 4;

// Level-triggered, and may report a socket that is no longer ready. Every call is made with one
// mutex held. Throws std::system_error if the system refuses to create it.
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
  // Drop it before its socket is closed.
  using Watch = std::unique_ptr<Entry, Forget>;

  Poller();
  ~Poller();
  Poller(const Poller&) = delete;
  Poller& operator=(const Poller&) = delete;

  // Starts with no interest.
  Watch watch(SocketHandle socket, Watcher& watcher);
  // False if the system is out of resources.
  static bool set_interest(Entry& entry, SocketEvents interest) noexcept;

  // While a caller reads a socket in a loop, watching it too only slows each packet down. One that
  // is set aside need not be reported for as long as its sole interest is kReadable. Fails as
  // set_interest() does.
  static bool suspend_watch(Entry& entry, bool aside) noexcept;

  // Calls the watchers of the sockets that are ready now.
  void dispatch() noexcept;
  // The same, after sleeping without the lock until one is. Only one thread may wait.
  void wait(Lock& lock, Deadline deadline) noexcept;
  // Returns once the system has let go of the sockets whose watches were dropped, and so of their
  // ports. It may drop the lock, and call watchers.
  void finish_forgetting(Lock& lock) noexcept;
  // Ends the current wait, if there is one.
  void wake() noexcept;

 private:
  std::unique_ptr<State> state_;
};

}  // namespace ndverbs::os
