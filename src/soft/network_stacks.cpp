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

constexpr Duration kReleasePatience = 500ms;
// At exit, for a lock, and for a peer that has all our data and has yet to answer our disconnect.
// The second leaves room for RoCE to repeat its request twice.
constexpr Duration kLockPatience = 2s;
constexpr Duration kAnswerPatience = 350ms;
// An exit that takes longer than this says why.
constexpr Duration kSilentExitTime = 3s;

struct OpenDevice {
  explicit OpenDevice(spi::Transport protocol) : device(protocol) {}

  Device device;
  std::size_t users = 0;
  os::Lock exit_lock;
};
using DeviceList = std::list<OpenDevice>;

os::Mutex devices_mutex;

// It is never destroyed, since a program may exit with its adapters open.
DeviceList& devices() {
  alignas(DeviceList) static std::byte storage[sizeof(DeviceList)];
  static auto* const list = new (storage) DeviceList;
  return *list;
}

// The exiting thread may itself have been interrupted with the lock held.
bool lock_for_exit(os::Mutex& mutex) {
  for (const Time deadline = Clock::now() + kLockPatience; !mutex.try_lock();) {
    if (Clock::now() >= deadline) return false;
    std::this_thread::yield();
  }
  return true;
}

// Visits the devices that the exiting thread has locked.
template <class Visit>
void for_each_exiting(Visit visit) {
  for (OpenDevice& open : devices()) {
    if (open.exit_lock) visit(open.device.reactor(), open.device.transport());
  }
}

// A peer that owes us an acknowledgement is waited for until its link's own time-out ends it. All
// devices are served together, since one may be another's peer.
void finish_farewells() {
  Time explain_at = Clock::now() + kSilentExitTime;
  for (Time deadline = Clock::now() + kAnswerPatience; Clock::now() < deadline;) {
    if (Clock::now() >= explain_at) {
      explain_at = kNever;
      base::warn("the process cannot exit yet: a peer has not taken all of its completed sends");
    }
    bool unfinished = false;
    for_each_exiting([&](Reactor& reactor, Transport& transport) {
      reactor.serve();
      unfinished = unfinished || transport.has_farewells();
      if (transport.undelivered_bytes() > 0) deadline = Clock::now() + kAnswerPatience;
    });
    if (!unfinished) return;
    std::this_thread::sleep_for(1ms);
  }
}

// Once a socket has no process, Windows resets it at once and Linux at the peer's next byte, which
// destroys what is unsent. A RoCE peer would hear nothing at all. The locks are held throughout, so
// that the program's other threads do not see their connections end and take that for a failure.
void disconnect_at_exit() {
  if (!lock_for_exit(devices_mutex)) return;
  const os::Guard list_guard(devices_mutex, std::adopt_lock);
  for (OpenDevice& open : devices()) {
    Reactor& reactor = open.device.reactor();
    if (!lock_for_exit(reactor.mutex())) continue;
    open.exit_lock = os::Lock(reactor.mutex(), std::adopt_lock);
    reactor.take_over(open.exit_lock, Clock::now() + kLockPatience);
  }
  for_each_exiting([](Reactor&, Transport& transport) { transport.disconnect_all(); });
  finish_farewells();
  for_each_exiting([](Reactor&, Transport& transport) { transport.abandon_farewells(); });
  for (OpenDevice& open : devices()) open.exit_lock = {};
}

// True if completed sends have still not arrived.
bool wait_for_farewells(Device& device, Time deadline) {
  os::Lock lock(device.reactor().mutex());
  while (device.transport().has_farewells() && Clock::now() < deadline) {
    device.reactor().wait(lock, deadline);
  }
  return device.transport().undelivered_bytes() > 0;
}

// The links' own time-outs end this thread. os::at_exit() keeps its code loaded.
void finish_in_background(DeviceList::iterator open) {
  os::start_background_thread([open] {
    wait_for_farewells(open->device, kNever);
    const os::Guard guard(devices_mutex);
    devices().erase(open);
  }).detach();
}

void release_device(DeviceList::iterator open) {
  os::Lock lock(devices_mutex);
  if (--open->users > 0) return;
  // The next RoCE device needs this one's port, so it has to wait.
  if (open->device.protocol() != spi::Transport::kRoce) lock.unlock();
  open->device.reactor().stop();
  const bool goes_on = wait_for_farewells(open->device, Clock::now() + kReleasePatience) &&
                       guarded([&] {
                         finish_in_background(open);
                         return spi::kSuccess;
                       }) == spi::kSuccess;
  if (goes_on) return;
  if (!lock) lock.lock();
  devices().erase(open);
}

}  // namespace

std::shared_ptr<Device> open_device(spi::Transport protocol) {
  if (is_forked_child()) throw std::runtime_error(os::kForkedAtWork);
  os::at_exit(disconnect_at_exit);
  os::Lock lock(devices_mutex);
  auto open = std::ranges::find_if(devices(), [protocol](const OpenDevice& other) {
    return protocol == spi::Transport::kRoce && other.device.protocol() == protocol;
  });
  if (open == devices().end()) open = devices().emplace(open, protocol);
  ++open->users;
  lock.unlock();
  return {&open->device, [open](const Device*) { release_device(open); }};
}

}  // namespace ndverbs::soft
