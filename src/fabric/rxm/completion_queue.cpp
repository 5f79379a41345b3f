#include "fabric/rxm/completion_queue.hpp"

#include <cstring>

namespace ndverbs::fabric::rxm {
namespace {

// Each format is the start of the next.
std::size_t entry_size(fi_cq_format format) {
  switch (format) {
    case FI_CQ_FORMAT_UNSPEC:
    case FI_CQ_FORMAT_CONTEXT: return sizeof(fi_cq_entry);
    case FI_CQ_FORMAT_MSG: return sizeof(fi_cq_msg_entry);
    case FI_CQ_FORMAT_DATA: return sizeof(fi_cq_data_entry);
    case FI_CQ_FORMAT_TAGGED: return sizeof(fi_cq_tagged_entry);
    default: fail(FI_ENOSYS, "{} is no completion format", static_cast<int>(format));
  }
}

// Copies the fields of the queue's format. The sizes are constants, so that no call is made.
void store_entry(const fi_cq_tagged_entry& entry, std::size_t size, std::byte* to) noexcept {
  if (size == sizeof(fi_cq_tagged_entry)) {
    std::memcpy(to, &entry, sizeof(fi_cq_tagged_entry));
  } else if (size == sizeof(fi_cq_data_entry)) {
    std::memcpy(to, &entry, sizeof(fi_cq_data_entry));
  } else if (size == sizeof(fi_cq_msg_entry)) {
    std::memcpy(to, &entry, sizeof(fi_cq_msg_entry));
  } else {
    std::memcpy(to, &entry, sizeof(fi_cq_entry));
  }
}

// Marks an error entry, in flags that libfabric leaves to providers.
constexpr std::uint64_t kIsError = std::uint64_t{1} << 63;

bool is_error(const Completion& completion) noexcept {
  return (completion.entry.flags & kIsError) != 0;
}

std::string describe(const ErrorDetails& details) {
  std::string text = fi_strerror(details.failure.error);
  if (!details.peer.empty()) text += "; the peer is " + details.peer.text();
  if (details.failure.detail != 0) text += "; " + spi::status_text(details.failure.detail);
  return text;
}

// An error entry's err_data is its text.
const char* error_string(fid_cq* queue, int prov_errno, const void* data, char* text,
                         std::size_t size) {
  if (data == nullptr) return status_string(queue, prov_errno, data, text, size);
  if (text == nullptr || size == 0) return static_cast<const char*>(data);
  text[std::string_view(static_cast<const char*>(data)).copy(text, size - 1)] = '\0';
  return text;
}

}  // namespace

CompletionQueue::CompletionQueue(Domain& domain, const fi_cq_attr& attributes, void* context)
    : fid_cq{},
      domain_(domain),
      entry_size_(entry_size(attributes.format)),
      waits_for_threshold_(attributes.wait_cond == FI_CQ_COND_THRESHOLD),
      waiter_(domain.is_thread_safe(), attributes.wait_obj),
      lock_(domain.is_thread_safe()) {
  static constinit fi_ops base_ops =
      object_ops<CompletionQueue>(kUnsupported, Call<&CompletionQueue::control>{});
  static constinit fi_ops_cq table{
      .size = sizeof(fi_ops_cq),
      .read = Call<&CompletionQueue::read>{},
      .readfrom = Call<&CompletionQueue::read_from>{},
      .readerr = Call<&CompletionQueue::read_error, AtExit::kRuns>{},
      .sread =
          [](fid_cq* queue, void* entries, std::size_t count, const void* condition, int timeout) {
            return fi_cq_sreadfrom(queue, entries, count, nullptr, condition, timeout);
          },
      .sreadfrom = Call<&CompletionQueue::read_waiting>{},
      .signal = Call<&CompletionQueue::signal>{},
      .strerror = error_string};
  fid = {FI_CLASS_CQ, context, &base_ops};
  ops = &table;
  if ((attributes.flags & ~FI_AFFINITY) != 0) {
    fail(FI_EINVAL, "completion queue flags {:#x} are not supported", attributes.flags);
  }
}

bool CompletionQueue::make_room(std::size_t errors) noexcept {
  try {
    completions_.reserve(completions_.size() + 1);
    errors_.reserve(errors_.size() + errors);
    return true;
  } catch (const std::bad_alloc&) {
    base::warn("out of memory: a completion is lost");
    return false;
  }
}

void CompletionQueue::push_error(Completion completion, const ErrorDetails& details) noexcept {
  completion.entry.flags |= kIsError;
  {
    const ThreadGuard guard(lock_);
    if (!make_room(1)) return;
    completions_.push(completion);
    errors_.push(details);
  }
  waiter_.wake_if_armed();
}

ssize_t CompletionQueue::take(void* entries, std::size_t count, fi_addr_t* sources) noexcept {
  const ThreadGuard guard(lock_);
  auto* next = static_cast<std::byte*>(entries);
  for (std::size_t taken = 0;; next += entry_size_) {
    if (completions_.empty()) return taken != 0 ? static_cast<ssize_t>(taken) : -FI_EAGAIN;
    if (is_error(completions_[0])) return taken != 0 ? static_cast<ssize_t>(taken) : -FI_EAVAIL;
    if (taken == count) return static_cast<ssize_t>(taken);
    const Completion& completion = completions_.pop();
    if (sources != nullptr) sources[taken] = completion.source;
    store_entry(completion.entry, entry_size_, next);
    ++taken;
  }
}

bool CompletionQueue::has_entries(std::size_t wanted) noexcept {
  const ThreadGuard guard(lock_);
  return completions_.size() >= wanted || !errors_.empty();
}

// Progress comes first even if entries are waiting, since peers may depend on it.
NDVERBS_FLATTEN ssize_t CompletionQueue::read_from(void* entries, std::size_t count,
                                                   fi_addr_t* sources) noexcept {
  waiter_.progress();
  return take(entries, count, sources);
}

NDVERBS_FLATTEN ssize_t CompletionQueue::read(void* entries, std::size_t count) noexcept {
  return read_from(entries, count, nullptr);
}

ssize_t CompletionQueue::read_waiting(void* entries, std::size_t count, fi_addr_t* sources,
                                      const void* condition, int timeout) noexcept {
  const os::Deadline deadline = os::deadline_after(timeout);
  const std::uint64_t signals_before = signals_seen_.load();
  // libfabric passes the threshold in the pointer itself.
  const std::size_t threshold = waits_for_threshold_ ? reinterpret_cast<std::size_t>(condition) : 1;
  const std::size_t wanted = std::max<std::size_t>(std::min(threshold, count), 1);
  const auto is_signaled = [&] { return signals_.load() != signals_before; };
  for (;;) {
    const int waited =
        waiter_.wait_until([&] { return has_entries(wanted) || is_signaled(); }, deadline);
    // Another thread may have taken the entries.
    if (const ssize_t taken = take(entries, count, sources); taken != -FI_EAGAIN) return taken;
    if (waited != 0) return waited;
    if (is_signaled()) break;
  }
  signals_seen_.store(signals_.load());
  return -FI_EAGAIN;
}

ssize_t CompletionQueue::read_error(fi_cq_err_entry* entry, std::uint64_t) {
  required(entry, "buf");
  const ThreadGuard guard(lock_);
  if (completions_.empty() || !is_error(completions_[0])) return -FI_EAGAIN;
  error_text_ = describe(errors_[0]);
  const ErrorDetails& details = errors_.pop();
  std::memcpy(entry, &completions_.pop().entry, sizeof(fi_cq_tagged_entry));
  entry->flags &= ~kIsError;
  entry->olen = details.overflow;
  entry->err = details.failure.error;
  entry->prov_errno = details.failure.detail;
  const bool modern = domain_->fabric().api_version >= kModernApi;
  if (entry->err == FI_ENOMSG) {
    // A peek that finds nothing is routine, and programs read it with an entry that is not
    // initialised.
    if (modern) entry->err_data_size = 0;
    entry->err_data = nullptr;
  } else if (modern && entry->err_data_size != 0 && entry->err_data != nullptr) {
    auto* text = static_cast<char*>(entry->err_data);
    entry->err_data_size = error_text_.copy(text, entry->err_data_size - 1) + 1;
    text[entry->err_data_size - 1] = '\0';
  } else {
    // The size stays 0, so that an entry that is used again does not pass our text as its buffer.
    entry->err_data = error_text_.data();
  }
  return 1;
}

void CompletionQueue::signal() noexcept {
  ++signals_;
  waiter_.wake();
}

int CompletionQueue::try_wait() noexcept {
  const bool is_idle = waiter_.prepare_to_sleep();
  const std::uint64_t signals = signals_.load();
  return signals_seen_.exchange(signals) == signals && is_idle && !has_entries(1) ? 0 : -FI_EAGAIN;
}

int CompletionQueue::control(int command, void* argument) {
  const int result = waiter_.control(command, argument);
  if (command == FI_GETWAIT && has_entries(1)) waiter_.wake();
  return result;
}

}  // namespace ndverbs::fabric::rxm
