#include "os/poller.hpp"

#include <poll.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>

#include <array>
#include <cerrno>
#include <span>

#include "os/linux/checked_descriptor.hpp"

namespace ndverbs::os {
namespace {

std::uint32_t epoll_mask(SocketEvents interest) {
  return EPOLLRDHUP | ((interest & kReadable) != 0 ? EPOLLIN : 0U) |
         ((interest & kWritable) != 0 ? EPOLLOUT : 0U);
}

SocketEvents events_in(std::uint32_t mask) {
  return ((mask & EPOLLIN) != 0 ? kReadable : 0) | ((mask & EPOLLOUT) != 0 ? kWritable : 0) |
         ((mask & (EPOLLRDHUP | EPOLLHUP | EPOLLERR)) != 0 ? kHungUp : 0);
}

}  // namespace

struct Poller::State {
  Socket epoll = checked_descriptor(epoll_create1(EPOLL_CLOEXEC), "epoll_create1");
  Socket alarm = checked_descriptor(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "eventfd");
  std::array<epoll_event, 64> storage{};
  std::span<epoll_event> dispatching;
  bool waiting = false;
  bool woken = false;
};

struct Poller::Entry {
  State& state;
  Watcher& watcher;
  SocketHandle socket;
  SocketEvents interest = 0;
  SocketEvents registered = 0;
  bool suspended = false;
};

void Poller::Forget::operator()(Entry* entry) const noexcept {
  set_interest(*entry, 0);
  for (epoll_event& event : entry->state.dispatching) {
    if (event.data.ptr == entry) event.data.ptr = nullptr;
  }
  delete entry;
}

Poller::Poller() : state_(std::make_unique<State>()) {}
Poller::~Poller() = default;

Poller::Watch Poller::watch(SocketHandle socket, Watcher& watcher) {
  return Watch(new Entry{*state_, watcher, socket});
}

bool Poller::set_interest(Entry& entry, SocketEvents interest) noexcept {
  entry.interest = interest;
  if (entry.suspended && interest == kReadable) interest = 0;
  if (interest == entry.registered) return true;
  const int change = entry.registered == 0 ? EPOLL_CTL_ADD : EPOLL_CTL_MOD;
  epoll_event event{.events = epoll_mask(interest), .data = {.ptr = &entry}};
  if (epoll_ctl(entry.state.epoll.handle(), interest == 0 ? EPOLL_CTL_DEL : change, entry.socket,
                &event) != 0) {
    return false;
  }
  entry.registered = interest;
  return true;
}

bool Poller::suspend_watch(Entry& entry, bool suspended) noexcept {
  entry.suspended = suspended;
  return set_interest(entry, entry.interest);
}

void Poller::dispatch() noexcept {
  State& state = *state_;
  const int count = epoll_wait(state.epoll.handle(), state.storage.data(),
                               static_cast<int>(state.storage.size()), 0);
  if (count <= 0) return;
  state.dispatching = std::span(state.storage).first(static_cast<std::size_t>(count));
  for (const epoll_event& event : state.dispatching) {
    auto* const entry = static_cast<Entry*>(event.data.ptr);
    if (entry != nullptr && entry->interest != 0) entry->watcher.on_ready(events_in(event.events));
  }
  state.dispatching = {};
}

// Events are collected only after the sleep, since a watch may be destroyed while it is unlocked.
bool Poller::wait(Lock& lock, Deadline deadline) noexcept {
  State& state = *state_;
  pollfd descriptors[] = {{state.epoll.handle(), POLLIN, 0}, {state.alarm.handle(), POLLIN, 0}};
  state.waiting = true;
  lock.mutex()->unlock();
  const int ready = poll(descriptors, std::size(descriptors), milliseconds_until(deadline));
  const bool undisturbed = ready >= 0 || errno != EINTR;
  lock.mutex()->lock();
  state.waiting = false;
  if (std::exchange(state.woken, false)) {
    eventfd_t count = 0;
    eventfd_read(state.alarm.handle(), &count);
  }
  dispatch();
  return undisturbed;
}

// epoll releases a socket as soon as it is removed.
void Poller::finish_forgetting(Lock& /*lock*/) noexcept {}

void Poller::wake() noexcept {
  if (state_->waiting && !std::exchange(state_->woken, true)) {
    eventfd_write(state_->alarm.handle(), 1);
  }
}

}  // namespace ndverbs::os
