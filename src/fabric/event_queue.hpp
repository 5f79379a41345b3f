#pragma once

#include <list>
#include <vector>

#include "core/cm/connector.hpp"
#include "fabric/fabric.hpp"
#include "fabric/wait_object.hpp"

namespace ndverbs::fabric {

struct Event {
  std::uint32_t type = FI_NOTIFY;
  fid* source = nullptr;  // Null for an event that the program wrote.
  Info info;
  std::vector<std::uint8_t> data;
  int error = 0;
  HRESULT status = spi::kSuccess;
};

// Events are made in advance and spliced in, so that reporting one cannot fail.
using Events = std::list<Event>;

class EventQueue final : public fid_eq, public UseCounted {
 public:
  using Handle = fid_eq;

  EventQueue(Fabric& fabric, const fi_eq_attr& attributes, void* context);

  // Moves the first of `events` to the end of the queue.
  void push_first_of(Events& events) noexcept;
  // Takes out the unread events of an object that is closing.
  Events withdraw(const struct fid& source) noexcept;

  // Returns 0 if the program may sleep on the wait object.
  int try_wait() noexcept { return has_events_.load() ? -FI_EAGAIN : 0; }

 private:
  ssize_t read(std::uint32_t* type, void* buffer, std::size_t length, std::uint64_t flags);
  ssize_t read_waiting(std::uint32_t* type, void* buffer, std::size_t length, int timeout,
                       std::uint64_t flags);
  ssize_t read_error(fi_eq_err_entry* entry, std::uint64_t flags);
  ssize_t write(std::uint32_t type, const void* buffer, std::size_t length, std::uint64_t flags);
  int control(int command, void* argument) { return wait_.control(command, argument); }
  void note_removal() noexcept;

  UseRef<Fabric> fabric_;
  WaitObject wait_;
  os::Mutex mutex_;
  Events events_;
  std::atomic<bool> has_events_{false};
  std::vector<std::uint8_t> error_data_;  // Lent to the program until the next error is read.
};

}  // namespace ndverbs::fabric
