#include "fabric/wait_object.hpp"

#include <poll.h>

#include "fabric/entry.hpp"

namespace ndverbs::fabric {

WaitObject::WaitObject(fi_wait_obj kind) : kind_(kind == FI_WAIT_UNSPEC ? FI_WAIT_FD : kind) {
  if (kind_ != FI_WAIT_NONE && kind_ != FI_WAIT_FD && kind_ != FI_WAIT_POLLFD) {
    fail(FI_ENOSYS,
         "wait_obj is {}; use FI_WAIT_NONE, FI_WAIT_UNSPEC, FI_WAIT_FD or FI_WAIT_POLLFD",
         static_cast<int>(kind));
  }
}

void WaitObject::wake() noexcept {
  const os::Guard guard(mutex_);
  ++wakes_;
  raised_ = true;
  if (descriptor_) descriptor_->set(true);
  woken_.notify_all();
  if (direct_ != nullptr) direct_->interrupt();
}

void WaitObject::clear() noexcept {
  const os::Guard guard(mutex_);
  raised_ = false;
  if (descriptor_) descriptor_->set(false);
}

int WaitObject::sleep(std::uint64_t seen_wakes, os::Deadline deadline) noexcept {
  os::Lock lock(mutex_);
  while (wakes_.load() == seen_wakes) {
    if (os::milliseconds_until(deadline) == 0) return -FI_EAGAIN;
    if (!woken_.wait(lock, deadline)) return -FI_EINTR;
  }
  return 0;
}

int WaitObject::sleep(std::uint64_t seen_wakes, os::Deadline deadline,
                      core::DirectWait& direct) noexcept {
  if (direct.get() == nullptr) return sleep(seen_wakes, deadline);
  bool undisturbed = true;
  if (os::Lock lock(mutex_); wakes_.load() == seen_wakes && direct_ == nullptr) {
    direct_ = direct.get();
    lock.unlock();
    undisturbed = direct.get()->wait(deadline);
    lock.lock();
    direct_ = nullptr;
  }
  direct.end();
  return undisturbed ? 0 : -FI_EINTR;
}

int WaitObject::control(int command, void* argument) {
  if (command == FI_GETWAITOBJ) {
    required(static_cast<fi_wait_obj*>(argument), "arg") = kind_;
    return 0;
  }
  if (command != FI_GETWAIT) return -FI_ENOSYS;
  if (kind_ == FI_WAIT_NONE) return -FI_ENODATA;

  const os::Guard guard(mutex_);
  if (!descriptor_) descriptor_.emplace().set(raised_);
  if (kind_ == FI_WAIT_FD) {
    // An int on Windows too, as libfabric has it. A socket's value always fits.
    required(static_cast<int*>(argument), "arg") = static_cast<int>(descriptor_->handle());
    return 0;
  }
  fi_wait_pollfd& list = required(static_cast<fi_wait_pollfd*>(argument), "arg");
  list.change_index = 1;
  if (std::exchange(list.nfds, 1) == 0) return -FI_ETOOSMALL;
  required(list.fd, "fd") = {descriptor_->handle(), POLLIN, 0};
  return 0;
}

}  // namespace ndverbs::fabric
