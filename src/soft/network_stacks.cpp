#include "soft/network_stacks.hpp"

#include <algorithm>
#include <list>
#include <stdexcept>
#include <thread>

#include "base/log.hpp"
#include "os/exit.hpp"
#include "os/thread.hpp"
#include "soft/forked_child.hpp"

namespace ndverbs::soft {
namespace {

using namespace std::chrono_literals;

constexpr Duration kReleaseTimeout = 500ms;
// How long an exit waits for a lock, and for a peer that has all our data but has not answered our
// disconnect. The second leaves RoCE time to repeat its DREQ twice.
constexpr Duration kLockTimeout = 2s;
constexpr Duration kAnswerTimeout = 350ms;
// An exit that takes longer than this says why.
constexpr Duration kSilentExitTime = 3s;

struct OpenStack {
  explicit OpenStack(spi::Transport protocol) : stack(protocol) {}

  NetworkStack stack;
  std::size_t users = 0;
  os::Lock exit_lock;
};
using StackList = std::list<OpenStack>;

os::Mutex stacks_mutex;

// The list is never destroyed, since a program may exit with its adapters open.
StackList& stacks() {
  alignas(StackList) static std::byte storage[sizeof(StackList)];
  static auto* const list = new (storage) StackList;
  return *list;
}

// The exiting thread may itself have been interrupted with the lock held.
bool lock_for_exit(os::Mutex& mutex) {
  for (const Time deadline = Clock::now() + kLockTimeout; !mutex.try_lock();) {
    if (Clock::now() >= deadline) return false;
    std::this_thread::yield();
  }
  return true;
}

// Visits the stacks that the exiting thread has locked.
template <class Visit>
void for_each_exiting(Visit visit) {
  for (OpenStack& open : stacks()) {
    if (open.exit_lock) visit(open.stack.reactor(), open.stack.transport());
  }
}

// A peer that owes us an acknowledgement is waited for until its connection times out. All stacks
// are served together, since one may be another's peer.
void finish_closing_connections() {
  Time explain_at = Clock::now() + kSilentExitTime;
  for (Time deadline = Clock::now() + kAnswerTimeout; Clock::now() < deadline;) {
    if (Clock::now() >= explain_at) {
      explain_at = kNever;
      base::warn("the process cannot exit yet: a peer has not taken all of its completed sends");
    }
    bool unfinished = false;
    for_each_exiting([&](Reactor& reactor, Transport& transport) {
      reactor.serve();
      unfinished = unfinished || transport.has_closing_connections();
      if (transport.undelivered_bytes() > 0) deadline = Clock::now() + kAnswerTimeout;
    });
    if (!unfinished) return;
    std::this_thread::sleep_for(1ms);
  }
}

// Once a socket has no process, Windows resets it at once and Linux at the peer's next byte, which
// destroys what is unsent. A RoCE peer would hear nothing at all. The locks are held throughout, so
// that the program's other threads do not see their connections end and take that for a failure.
void disconnect_at_exit() {
  if (!lock_for_exit(stacks_mutex)) return;
  const os::Guard list_guard(stacks_mutex, std::adopt_lock);
  for (OpenStack& open : stacks()) {
    Reactor& reactor = open.stack.reactor();
    if (!lock_for_exit(reactor.mutex())) continue;
    open.exit_lock = os::Lock(reactor.mutex(), std::adopt_lock);
    reactor.take_over(open.exit_lock, Clock::now() + kLockTimeout);
  }
  for_each_exiting([](Reactor&, Transport& transport) { transport.disconnect_all(); });
  finish_closing_connections();
  for_each_exiting([](Reactor&, Transport& transport) { transport.abandon_closing_connections(); });
  for (OpenStack& open : stacks()) open.exit_lock = {};
}

// True if completed sends have still not arrived.
bool wait_for_closing_connections(NetworkStack& stack, Time deadline) {
  os::Lock lock(stack.reactor().mutex());
  while (stack.transport().has_closing_connections() && Clock::now() < deadline) {
    stack.reactor().wait(lock, deadline);
  }
  return stack.transport().undelivered_bytes() > 0;
}

// The connections' own timeouts end this thread. os::at_exit() keeps its code loaded.
void finish_in_background(StackList::iterator open) {
  os::start_background_thread([open] {
    wait_for_closing_connections(open->stack, kNever);
    const os::Guard guard(stacks_mutex);
    stacks().erase(open);
  }).detach();
}

void release_stack(StackList::iterator open) {
  os::Lock lock(stacks_mutex);
  if (--open->users > 0) return;
  // The next RoCE stack needs this one's UDP port, so the lock is kept to make it wait.
  if (open->stack.protocol() != spi::Transport::kRoce) lock.unlock();
  open->stack.reactor().stop();
  const bool goes_on = wait_for_closing_connections(open->stack, Clock::now() + kReleaseTimeout) &&
                       guarded([&] {
                         finish_in_background(open);
                         return spi::kSuccess;
                       }) == spi::kSuccess;
  if (goes_on) return;
  if (!lock) lock.lock();
  stacks().erase(open);
}

}  // namespace

std::shared_ptr<NetworkStack> open_stack(spi::Transport protocol) {
  if (is_forked_child()) throw std::runtime_error(os::kForkedAtWork);
  os::at_exit(disconnect_at_exit);
  os::Lock lock(stacks_mutex);
  auto open = std::ranges::find_if(stacks(), [protocol](const OpenStack& other) {
    return protocol == spi::Transport::kRoce && other.stack.protocol() == protocol;
  });
  if (open == stacks().end()) open = stacks().emplace(open, protocol);
  ++open->users;
  lock.unlock();
  return {&open->stack, [open](const NetworkStack*) { release_stack(open); }};
}

}  // namespace ndverbs::soft
