#pragma once

#include <algorithm>
#include <list>

#include "soft/reactor.hpp"
#include "soft/transport.hpp"

namespace ndverbs::soft {

// Owns a transport's connections. A connection may be released from inside its own event, so it is
// freed later.
template <class ConnectionType>
class ConnectionList {
 public:
  using Place = typename std::list<ConnectionType>::iterator;

  explicit ConnectionList(Reactor& reactor) : reaper_(reactor, [this] { retired_.clear(); }) {}

  template <class Owner>
  ConnectionHandle create(Owner& owner) {
    live_.emplace_front(owner).set_place(live_.begin());
    return ConnectionHandle(&live_.front());
  }

  void retire(Place connection) {
    retired_.splice(retired_.end(), live_, connection);
    reaper_.set(Time{});
  }

  bool empty() const { return live_.empty(); }
  template <class Predicate>
  bool any_of(Predicate predicate) const {
    return std::ranges::any_of(live_, predicate);
  }

  // `visit` may retire the connection that it is given, but no other.
  template <class Visit>
  void for_each(Visit visit) {
    for (auto next = live_.begin(); next != live_.end();) visit(*next++);
  }

 private:
  std::list<ConnectionType> live_;
  std::list<ConnectionType> retired_;
  Reactor::Timer reaper_;
};

}  // namespace ndverbs::soft
