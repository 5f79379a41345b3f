#include "fabric/msg/completion_queue.hpp"

namespace ndverbs::fabric {
namespace {

constexpr core::ByOperation<std::uint64_t> kCompletionFlags(
    [](core::Operation operation) -> std::uint64_t {
      using enum core::Operation;
      switch (operation) {
        case kReceive: return FI_MSG | FI_RECV;
        case kSend:
        case kSendWithImmediate: return FI_MSG | FI_SEND;
        case kWrite:
        case kWriteWithImmediate: return FI_RMA | FI_WRITE;
        case kRead: return FI_RMA | FI_READ;
        case kReceiveWithImmediate: return FI_MSG | FI_RECV | FI_REMOTE_CQ_DATA;
        case kWriteWithImmediateArrived: return FI_RMA | FI_REMOTE_WRITE | FI_REMOTE_CQ_DATA;
        case kCompareSwap:
        case kFetchAdd:
        case kCount: break;
      }
      return 0;
    });

template <class Entry>
NDVERBS_INLINE void fill_entry(Entry& entry, const core::Completion& completion) noexcept {
  entry.op_context = completion.context;
  if constexpr (requires { entry.flags; }) {
    entry.flags = kCompletionFlags[completion.operation];
    entry.len = completion.length;
  }
  if constexpr (requires { entry.data; }) {
    entry.buf = nullptr;
    entry.data = completion.immediate;
  }
  if constexpr (requires { entry.tag; }) entry.tag = 0;
}

// A connected endpoint has no source addresses to give.
ssize_t without_sources(ssize_t count, fi_addr_t* sources) noexcept {
  if (count > 0 && sources != nullptr) std::fill_n(sources, count, FI_ADDR_NOTAVAIL);
  return count;
}

}  // namespace

template <class Entry>
fi_ops_cq* CompletionQueue::ops_for() const noexcept {
  return domain_->adapter().traits().has_immediates ? ops_for<Entry, spi::ManaResult>()
                                                    : ops_for<Entry, spi::Result>();
}

template <class Entry, class Result>
fi_ops_cq* CompletionQueue::ops_for() noexcept {
  static constinit fi_ops_cq table{
      .size = sizeof(fi_ops_cq),
      .read = read_one<Entry, Result>,
      .readfrom =
          [](fid_cq* queue, void* entries, std::size_t count, fi_addr_t* sources) {
            return without_sources(fi_cq_read(queue, entries, count), sources);
          },
      .readerr = Call<&CompletionQueue::read_error, AtExit::kRuns>{},
      .sread = Call<&CompletionQueue::read_waiting<Entry>>{},
      .sreadfrom =
          [](fid_cq* queue, void* entries, std::size_t count, fi_addr_t* sources,
             const void* condition, int timeout) {
            return without_sources(fi_cq_sread(queue, entries, count, condition, timeout), sources);
          },
      .signal = Call<&CompletionQueue::signal>{},
      .strerror = status_string<fid_cq>};
  return &table;
}

CompletionQueue::CompletionQueue(Domain& domain, const fi_cq_attr& attributes, void* context)
    : fid_cq{},
      domain_(domain),
      waits_for_threshold_(attributes.wait_cond == FI_CQ_COND_THRESHOLD),
      wait_(attributes.wait_obj),
      queue_(domain.core(), attributes.size, [this] { wait_.wake(); }) {
  static constinit fi_ops base_ops =
      object_ops<CompletionQueue>(kUnsupported, Call<&CompletionQueue::control>{});
  fid = {FI_CLASS_CQ, context, &base_ops};
  if ((attributes.flags & ~FI_AFFINITY) != 0) {
    fail(FI_EINVAL, "completion queue flags {:#x} are not supported", attributes.flags);
  }
  switch (attributes.format) {
    case FI_CQ_FORMAT_UNSPEC:
    case FI_CQ_FORMAT_CONTEXT: ops = ops_for<fi_cq_entry>(); break;
    case FI_CQ_FORMAT_MSG: ops = ops_for<fi_cq_msg_entry>(); break;
    case FI_CQ_FORMAT_DATA: ops = ops_for<fi_cq_data_entry>(); break;
    case FI_CQ_FORMAT_TAGGED: ops = ops_for<fi_cq_tagged_entry>(); break;
    default: fail(FI_ENOSYS, "{} is no completion format", static_cast<int>(attributes.format));
  }
}

// The fast path of fi_cq_read.
template <class Entry, class Result>
ssize_t CompletionQueue::read_one(fid_cq* handle, void* entry, std::size_t count) noexcept {
  using enum core::CompletionQueue::One;
  auto& self = object_of<CompletionQueue>(handle);
  core::DataLock& lock = self.queue_.lock();
  if (count != 1 || !lock.try_lock()) [[unlikely]]
    return self.read<Entry>(entry, count);
  core::Completion completion;
  const auto found = self.queue_.poll_one<core::Tracking::kOn, Result>(completion);
  if (found == kTaken) [[likely]] {
    fill_entry(*static_cast<Entry*>(entry), completion);
    lock.unlock();
    return 1;
  }
  return self.finish_read_one<Entry>(found, entry);
}

template <class Entry>
NDVERBS_OUTLINE ssize_t CompletionQueue::finish_read_one(core::CompletionQueue::One found,
                                                         void* entry) noexcept {
  queue_.lock().unlock();
  if (found == core::CompletionQueue::One::kAskPoll) return read<Entry>(entry, 1);
  queue_.lock().mutex().yield_to_waiters();
  return -FI_EAGAIN;
}

template <class Entry>
NDVERBS_OUTLINE ssize_t CompletionQueue::read(void* entries, std::size_t count) noexcept {
  auto* next = static_cast<Entry*>(entries);
  ssize_t nothing = -FI_EAGAIN;
  queue_.lock().lock();
  const std::size_t taken =
      queue_.poll<core::Tracking::kOn>(count, [&](const core::Completion& completion) {
        if (completion.status != spi::kSuccess) [[unlikely]] {
          nothing = -FI_EAVAIL;
          return false;
        }
        fill_entry(*next++, completion);
        return true;
      });
  if (count == 0 && queue_.has_entries()) nothing = 0;
  queue_.lock().unlock();
  if (taken != 0) return static_cast<ssize_t>(taken);
  queue_.lock().mutex().yield_to_waiters();
  return nothing;
}

template <class Entry>
ssize_t CompletionQueue::read_waiting(void* entries, std::size_t count, const void* condition,
                                      int timeout) noexcept {
  const os::Deadline deadline = os::deadline_after(timeout);
  const std::uint64_t signals_before = signals_seen_.load();
  // libfabric passes the threshold in the pointer itself.
  const std::size_t threshold = waits_for_threshold_ ? reinterpret_cast<std::size_t>(condition) : 1;
  const auto wanted = static_cast<ssize_t>(std::min(std::max<std::size_t>(threshold, 1), count));
  ssize_t taken = 0;
  ssize_t last = 0;
  std::optional<std::uint64_t> armed_at;
  core::DirectWait direct;
  for (;;) {
    last = read<Entry>(static_cast<Entry*>(entries) + taken, count - taken);
    taken += std::max<ssize_t>(last, 0);
    if ((last >= 0 && taken >= wanted) || last == -FI_EAVAIL) break;
    if (last > 0) continue;
    if (const std::uint64_t signals = signals_.load(); signals != signals_before) {
      signals_seen_.store(signals);
      break;
    }
    // Arming does not report earlier completions, so the queue is read once more before sleeping.
    if (armed_at) {
      if (last = wait_.sleep(*std::exchange(armed_at, {}), deadline, direct); last != 0) break;
    } else {
      if (os::milliseconds_until(deadline) == 0) break;
      armed_at = wait_.wake_count();
      if (last = arm(&direct); last != 0) break;
    }
  }
  return taken > 0 ? taken : last;
}

ssize_t CompletionQueue::read_error(fi_cq_err_entry* entry, std::uint64_t) {
  required(entry, "buf");
  const core::DataGuard guard(queue_.lock());
  const std::size_t taken =
      queue_.poll<core::Tracking::kOn>(1, [&](const core::Completion& completion) {
        if (completion.status == spi::kSuccess) return false;
        fill_entry(*entry, completion);
        if (completion.operation == core::Operation::kReceive)
          refuse_receives(completion.queue_pair);
        entry->olen = 0;
        entry->err = completion.status == spi::kCanceled ? FI_ECANCELED : FI_EIO;
        entry->prov_errno = completion.status;
        // This provider has no error data. If the program supplied an err_data buffer, its pointer
        // is kept.
        const bool modern = domain_->fabric().api_version >= kModernApi;
        if (!modern || std::exchange(entry->err_data_size, 0) == 0) entry->err_data = nullptr;
        return true;
      });
  return taken != 0 ? 1 : -FI_EAGAIN;
}

// Makes later receives fail, or a program that reposts each failed receive would loop for ever.
// This waits until the program reads a failed receive: before that it may still be taking messages
// that arrived before the disconnect, and must be able to repost for them.
void CompletionQueue::refuse_receives(std::uint32_t number) noexcept {
  if (core::QueuePair* queue_pair = domain_->core().queue_pairs().with_number(number))
    queue_pair->refuse_receives();
}

void CompletionQueue::signal() noexcept {
  ++signals_;
  wait_.wake();
}

int CompletionQueue::arm(core::DirectWait* direct) noexcept {
  const core::DataGuard guard(queue_.lock());
  if (direct != nullptr && direct->begin(queue_.direct_notify())) return 0;
  return -core::error_number(queue_.arm());
}

int CompletionQueue::try_wait() noexcept {
  wait_.clear();
  const std::uint64_t signals = signals_.load();
  return signals_seen_.exchange(signals) != signals ? -FI_EAGAIN : arm_if_empty();
}

int CompletionQueue::arm_if_empty() noexcept {
  if (const int failure = arm(); failure != 0) return failure;
  const core::DataGuard guard(queue_.lock());
  return queue_.has_entries() ? -FI_EAGAIN : 0;
}

int CompletionQueue::control(int command, void* argument) {
  // As on Linux, the first wait needs no fi_trywait.
  if (command == FI_GETWAIT && arm_if_empty() != 0) wait_.wake();
  return wait_.control(command, argument);
}

}  // namespace ndverbs::fabric
