#include "fabric/event_queue.hpp"

#include <algorithm>
#include <cstring>

namespace ndverbs::fabric {

EventQueue::EventQueue(Fabric& fabric, const fi_eq_attr& attributes, void* context)
    : fid_eq{}, fabric_(fabric), wait_(attributes.wait_obj) {
  static constinit fi_ops base_ops =
      object_ops<EventQueue>(kUnsupported, Call<&EventQueue::control>{});
  static constinit fi_ops_eq queue_ops{.size = sizeof(fi_ops_eq),
                                       .read = Call<&EventQueue::read>{},
                                       .readerr = Call<&EventQueue::read_error>{},
                                       .write = Call<&EventQueue::write>{},
                                       .sread = Call<&EventQueue::read_waiting>{},
                                       .strerror = status_string<fid_eq>};
  fid = {FI_CLASS_EQ, context, &base_ops};
  ops = &queue_ops;
}

void EventQueue::push_first_of(Events& events) noexcept {
  const os::Guard guard(mutex_);
  events_.splice(events_.end(), events, events.begin());
  has_events_.store(true);
  wait_.wake();
}

Events EventQueue::withdraw(const struct fid& source) noexcept {
  Events withdrawn;
  const os::Guard guard(mutex_);
  for (auto next = events_.begin(); next != events_.end();) {
    const auto event = next++;
    if (event->source == &source) withdrawn.splice(withdrawn.end(), events_, event);
  }
  note_removal();
  return withdrawn;
}

void EventQueue::note_removal() noexcept {
  if (!events_.empty()) return;
  has_events_.store(false);
  wait_.clear();
}

ssize_t EventQueue::read(std::uint32_t* type, void* buffer, std::size_t length,
                         std::uint64_t flags) {
  if (!has_events_.load()) return -FI_EAGAIN;
  const os::Guard guard(mutex_);
  if (events_.empty()) return -FI_EAGAIN;
  Event& event = events_.front();
  if (event.error != 0) return -FI_EAVAIL;

  // Connection data is cut to fit, as on Linux. An event that the program wrote comes back whole.
  const std::size_t header = event.source != nullptr ? sizeof(fi_eq_cm_entry) : 0;
  if (length < (event.source != nullptr ? header : event.data.size())) return -FI_ETOOSMALL;
  auto* bytes = &required(static_cast<std::uint8_t*>(buffer), "buf");
  required(type, "event") = event.type;
  const std::array<const void*, 2> entry{event.source, event.info.get()};
  static_assert(sizeof entry == sizeof(fi_eq_cm_entry));
  std::memcpy(bytes, entry.data(), header);
  const std::size_t copied = std::min(length - header, event.data.size());
  std::copy_n(event.data.begin(), copied, bytes + header);

  if ((flags & FI_PEEK) == 0) {
    [[maybe_unused]] const fi_info* now_the_programs = event.info.release();
    events_.pop_front();
    note_removal();
  }
  return static_cast<ssize_t>(header + copied);
}

ssize_t EventQueue::read_waiting(std::uint32_t* type, void* buffer, std::size_t length, int timeout,
                                 std::uint64_t flags) {
  const os::Deadline deadline = os::deadline_after(timeout);
  for (;;) {
    const std::uint64_t wakes = wait_.wake_count();
    const ssize_t result = read(type, buffer, length, flags);
    if (result != -FI_EAGAIN) return result;
    if (const int ended = wait_.sleep(wakes, deadline); ended != 0) return ended;
  }
}

ssize_t EventQueue::read_error(fi_eq_err_entry* entry, std::uint64_t flags) {
  required(entry, "buf");
  const os::Guard guard(mutex_);
  if (events_.empty() || events_.front().error == 0) return -FI_EAGAIN;
  const Event& event = events_.front();
  error_data_ = event.data;
  entry->fid = event.source;
  entry->context = event.source->context;
  entry->data = 0;
  entry->err = event.error;
  entry->prov_errno = event.status;

  const bool modern = fabric_->api_version >= kModernApi;
  if (modern && entry->err_data_size != 0 && entry->err_data != nullptr) {
    entry->err_data_size = std::min(entry->err_data_size, error_data_.size());
    std::copy_n(error_data_.begin(), entry->err_data_size,
                static_cast<std::uint8_t*>(entry->err_data));
  } else {
    entry->err_data = error_data_.empty() ? nullptr : error_data_.data();
    if (modern) entry->err_data_size = error_data_.size();
  }
  if ((flags & FI_PEEK) == 0) {
    events_.pop_front();
    note_removal();
  }
  return sizeof *entry;
}

ssize_t EventQueue::write(std::uint32_t type, const void* buffer, std::size_t length,
                          std::uint64_t) {
  const auto* bytes = &required(static_cast<const std::uint8_t*>(buffer), "buf");
  Events written(1);
  written.front().type = type;
  written.front().data.assign(bytes, bytes + length);
  push_first_of(written);
  return static_cast<ssize_t>(length);
}

}  // namespace ndverbs::fabric
