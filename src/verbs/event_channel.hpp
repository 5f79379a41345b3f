// Events that a program waits for on a descriptor, and later acknowledges.
#pragma once

#include <list>
#include <memory>

#include "core/error.hpp"
#include "os/mutex.hpp"
#include "os/wait_descriptor.hpp"

namespace ndverbs::verbs {

// Guards every EventChannel and UnackedEvents but those of completion channels, which have their
// own mutex. No other lock is taken inside it.
inline os::Mutex event_mutex;

// Items are made in advance and spliced in, so that delivering one cannot fail. A channel is held
// by shared_ptr, because a program may destroy it while another of its threads waits there. Callers
// hold its mutex.
template <class Item>
class EventChannel {
 public:
  using Items = std::list<Item>;

  int fd() const noexcept { return static_cast<int>(descriptor_.handle()); }

  void put(Items& items) noexcept {
    items_.splice(items_.end(), items);
    descriptor_.set(!items_.empty());
  }

  void put_first_of(Items& items) noexcept {
    items_.splice(items_.end(), items, items.begin());
    descriptor_.set(true);
  }

  // Returns the oldest item, alone in a list. Throws EAGAIN if there is none and the program has
  // made the descriptor non-blocking.
  Items take(os::Lock& lock) {
    while (items_.empty()) {
      lock.unlock();
      const int error = descriptor_.await();
      lock.lock();
      if (error != 0 && items_.empty()) throw core::Error(error, "");
    }
    Items taken;
    taken.splice(taken.end(), items_, items_.begin());
    descriptor_.set(!items_.empty());
    return taken;
  }

  template <class Predicate>
  Items withdraw(Predicate wanted) noexcept {
    Items withdrawn;
    for (auto next = items_.begin(); next != items_.end();) {
      const auto item = next++;
      if (wanted(*item)) withdrawn.splice(withdrawn.end(), items_, item);
    }
    descriptor_.set(!items_.empty());
    return withdrawn;
  }

  bool empty() const noexcept { return items_.empty(); }

 private:
  os::WaitDescriptor descriptor_;
  Items items_;
};

// Counts an object's events that the program has got and not acknowledged. Destroying the object
// waits for them, as on Linux, so that no event names a freed object. Callers hold the channel's
// mutex.
class UnackedEvents {
 public:
  void issue() noexcept { ++open_; }

  void acknowledge(std::size_t count) noexcept {
    open_ -= std::min(count, open_);
    settled_.notify_all();
  }

  void await_all(os::Lock& lock) noexcept {
    settled_.wait_for(lock, [this] { return open_ == 0; });
  }

 private:
  std::size_t open_ = 0;
  os::Condition settled_;
};

}  // namespace ndverbs::verbs
