#include "soft/devices.hpp"

#include <algorithm>
#include <list>
#include <thread>

#include "os/exit.hpp"
#include "os/module.hpp"
#include "os/thread.hpp"

namespace ndverbs::soft {
namespace {

using namespace std::chrono_literals;

constexpr Duration kReleasePatience = 500ms;
// For a peer that takes nothing more. One that keeps taking is waited for to the end.
constexpr Duration kExitPatience = 10s;

struct OpenDevice {
  explicit OpenDevice(spi::Transport protocol) : device(protocol) {}

  Device device;
  std::size_t users = 0;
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
os::Lock lock_for_exit(os::Mutex& mutex) {
  os::Lock lock(mutex, std::defer_lock);
  const Time deadline = Clock::now() + kReleasePatience;
  while (!lock.try_lock() && Clock::now() < deadline) std::this_thread::yield();
  return lock;
}

// Once a socket has no process, the peer's next byte resets it and destroys what is unsent. The
// system does the sending. The lock keeps our thread off memory that the program is done with.
void let_sends_arrive() {
  const os::Lock list_lock = lock_for_exit(devices_mutex);
  if (!list_lock) return;
  for (OpenDevice& open : devices()) {
    const os::Lock lock = lock_for_exit(open.device.reactor().mutex());
    const Duration patience = std::min<Duration>(kExitPatience, open.device.settings().timeout);
    Time deadline = kNever;
    for (std::size_t before = 0; lock && Clock::now() < deadline;) {
      const std::size_t owed = open.device.transport().undelivered_bytes();
      if (owed == 0) break;
      if (std::exchange(before, owed) != owed) deadline = Clock::now() + patience;
      std::this_thread::sleep_for(2ms);
    }
  }
}

// True if completed sends have still not arrived.
bool wait_for_farewells(Device& device, Time deadline) {
  os::Lock lock(device.reactor().mutex());
  while (device.transport().has_farewells() && Clock::now() < deadline) {
    device.reactor().wait(lock, deadline);
  }
  return device.transport().undelivered_bytes() > 0;
}

// The links' own time-outs end this thread. Its code must stay loaded, whatever the client does.
void finish_in_background(DeviceList::iterator open, os::Lock& devices_lock) {
  std::string error;
  os::Module::load(os::own_module_path(), error).pin();
  // So it cannot end first. Under MinGW, detaching an ended thread can lose the next one's body.
  if (!devices_lock) devices_lock.lock();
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
                         finish_in_background(open, lock);
                         return spi::kSuccess;
                       }) == spi::kSuccess;
  if (goes_on) return;
  if (!lock) lock.lock();
  devices().erase(open);
}

}  // namespace

std::shared_ptr<Device> open_device(spi::Transport protocol) {
  os::at_exit(let_sends_arrive);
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
