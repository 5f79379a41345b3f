#include "profiles/queues.hpp"

#include <span>

#include "base/first_send.hpp"
#include "base/log.hpp"

namespace ndverbs::profiles {
namespace {

constexpr std::string_view kOverflowed = "a completion queue overflowed";
constexpr std::chrono::milliseconds kFlushTime(2);

// The list as the card reads it. Inline data is copied by the driver, which passes over an empty
// buffer.
std::vector<spi::Sge> as_card_reads(const Profile& profile, const spi::Sge* list, ULONG count,
                                    ULONG flags = 0) {
  std::vector<spi::Sge> buffers(list, list + count);
  if (!profile.misreads_empty_buffers || (flags & spi::kOpInline) != 0) return buffers;
  for (spi::Sge& buffer : buffers) {
    if (buffer.length == 0) buffer = {buffer.buffer, 1, 0};  // softnd fails the token 0.
  }
  return buffers;
}

// softnd answers as Mellanox's driver does. This is what the documents say instead.
void follow_documents(spi::Result& result) {
  const bool receive = result.request_type == spi::RequestType::kReceive;
  if (!receive) result.bytes_transferred = 0xBAADF00D;
  if (receive && result.status == spi::kDataOverrun) result.status = spi::kBufferOverflow;
  if (result.status == spi::kDataError) result.status = spi::kRemoteError;
}

}  // namespace

// Notify is the only way to learn of an overflow.
CompletionQueue::~CompletionQueue() {
  if (!profile().strict) return;
  require_no_requests();  // Cancelling the probe would finish the client's too, and hide them.
  os::AwaitedRequest probe;
  const HRESULT status = inner().Notify(spi::kNotifyErrors, probe.get());
  if (status == spi::kBufferOverflow) misuse(kOverflowed);
  inner().CancelOverlappedRequests();
  if (status == spi::kPending) inner().GetOverlappedResult(probe.get(), 1);
}

void CompletionQueue::keep(std::shared_ptr<PairState> state) {
  const os::Guard guard(card().mutex);
  pairs_.push_back(std::move(state));
}

HRESULT CompletionQueue::Resize(ULONG depth) noexcept {
  if ((card().info.adapter_flags & spi::kAdapterCqResize) == 0) return spi::kNotImplemented;
  if (depth > card().info.max_completion_queue_depth) return spi::kInvalidParameter;
  if (const HRESULT failure = injected_failure()) return failure;
  return inner().Resize(depth);
}

HRESULT CompletionQueue::Notify(ULONG type, OVERLAPPED* request) noexcept {
  return await(request, [&](OVERLAPPED* ours) {
    if (!profile().strict) return inner().Notify(type, ours);
    // Sometimes give a spurious wake-up.
    if (type != spi::kNotifyErrors && card().relay->one_in(8)) return spi::kSuccess;
    const os::Guard guard(card().mutex);
    // softnd gives no wake-up for results that it has handed over.
    if (type != spi::kNotifyErrors && !withheld_.empty()) return spi::kSuccess;
    const HRESULT status = inner().Notify(type, ours);
    if (status == spi::kBufferOverflow) misuse(kOverflowed);
    return status;
  });
}

// Nothing is withheld from a client that has asked for a wake-up, since none would follow.
ULONG CompletionQueue::get_results_with_late_flushes(spi::Result* results, ULONG capacity) {
  const os::Guard guard(card().mutex);
  const os::Deadline now = os::Clock::now();
  const auto shows_flush = [&](PairState& pair) {
    if (!pair.flush_shows) pair.flush_shows = now + kFlushTime;
    if (*pair.flush_shows > now && has_requests()) pair.flush_shows = now;
    return *pair.flush_shows <= now;
  };
  ULONG count = 0;
  for (auto entry = withheld_.begin(); entry != withheld_.end() && count < capacity;) {
    auto& [pair, waiting] = *entry;
    for (; count < capacity && !waiting.empty() && shows_flush(*pair); waiting.pop_front())
      results[count++] = waiting.front();
    entry = waiting.empty() ? withheld_.erase(entry) : std::next(entry);
  }
  for (spi::Result result{}; count < capacity && inner().GetResults(&result, 1) == 1;) {
    auto* pair = static_cast<PairState*>(result.queue_pair_context);
    if (withheld_.contains(pair) || (result.status == spi::kCanceled && !shows_flush(*pair))) {
      withheld_[pair].push_back(result);
    } else {
      results[count++] = result;
    }
  }
  return count;
}

ULONG CompletionQueue::GetResults(spi::Result* results, ULONG capacity) noexcept {
  const ULONG count = profile().strict ? get_results_with_late_flushes(results, capacity)
                                       : inner().GetResults(results, capacity);
  for (spi::Result& result : std::span(results, count)) {
    auto* pair = static_cast<PairState*>(result.queue_pair_context);
    result.queue_pair_context = pair->client_context;
    if (result.request_type == spi::RequestType::kReceive) {
      pair->has_received = true;
      if (profile().written_with_immediate != 0)
        result.bytes_transferred = profile().written_with_immediate;
    }
    if (profile().breaks_promises && result.status == spi::kCanceled)
      result.request_context = nullptr;
    if (profile().strict) follow_documents(result);
    if (result.status == spi::kCanceled && is_removed()) result.status = spi::kDeviceRemoved;
  }
  return count;
}

HRESULT SharedReceiveQueue::Receive(void* context, const spi::Sge* list, ULONG count) noexcept {
  if (count > card().info.max_receive_sge) return spi::kDataOverrun;
  return inner().Receive(context, as_card_reads(profile(), list, count).data(), count);
}

QueuePair::~QueuePair() {
  if (state_->is_disconnecting) misuse("a queue pair was released during Disconnect");
  const os::Guard guard(card().mutex);
  state_->flush_shows = os::Deadline::min();
}

HRESULT QueuePair::Flush() noexcept {
  if (state_->is_disconnecting) misuse("a Flush during Disconnect reset the connection");
  return inner().Flush();
}

HRESULT QueuePair::Receive(void* context, const spi::Sge* list, ULONG count) noexcept {
  if (const HRESULT failure = injected_failure()) return failure;
  if (count > card().info.max_receive_sge) return spi::kDataOverrun;
  return inner().Receive(context, as_card_reads(profile(), list, count).data(), count);
}

// A client may give up on a silent peer after its grace. With no grace it is not keeping the rule.
void QueuePair::on_accept() {
  if (!profile().iwarp_rules) return;
  const auto grace = base::first_send_grace();
  silent_until_ = grace && grace->count() > 0 ? os::Clock::now() + *grace : os::kNever;
}

HRESULT QueuePair::admit(const spi::Sge* list, ULONG count) {
  if (const HRESULT failure = injected_failure()) return failure;
  if (count > card().info.max_initiator_sge) return spi::kDataOverrun;
  UINT64 length = 0;
  for (const spi::Sge& entry : std::span(list, count)) length += entry.length;
  if (length > card().info.max_transfer_length) return spi::kBufferOverflow;
  if (!state_->has_received && os::Clock::now() < silent_until_.load()) {
    base::warn("the accepting side sent first, which ends an iWARP connection");
    inner().Flush();
  }
  return spi::kSuccess;
}

HRESULT QueuePair::Send(void* context, const spi::Sge* list, ULONG count, ULONG flags) noexcept {
  if (const HRESULT failure = admit(list, count)) return failure;
  std::vector<spi::Sge> sources = as_card_reads(profile(), list, count, flags);
  if (profile().breaks_promises && (flags & spi::kOpInline) != 0 && count != 0)
    --sources.back().length;
  return inner().Send(context, sources.data(), count, flags);
}

HRESULT QueuePair::Write(void* context, const spi::Sge* list, ULONG count, UINT64 address,
                         UINT32 token, ULONG flags) noexcept {
  if (const HRESULT failure = admit(list, count)) return failure;
  return inner().Write(context, as_card_reads(profile(), list, count, flags).data(), count, address,
                       token, flags);
}

HRESULT QueuePair::Read(void* context, const spi::Sge* list, ULONG count, UINT64 address,
                        UINT32 token, ULONG flags) noexcept {
  if (count > card().info.max_read_sge) return spi::kDataOverrun;
  if (const HRESULT failure = admit(list, count)) return failure;
  std::vector<spi::Sge> sinks = as_card_reads(profile(), list, count);
  if (profile().iwarp_rules) {
    const os::Guard guard(card().mutex);
    for (spi::Sge& sink : sinks) {
      if (!card().read_sinks.contains(sink.token)) sink.token = 0;  // Which softnd then fails.
    }
  }
  return inner().Read(context, sinks.data(), count, address, token, flags);
}

MemoryRegion::~MemoryRegion() {
  if (registered_ && profile().strict) misuse("a memory region was released before Deregister");
}

HRESULT MemoryRegion::Register(const void* buffer, SIZE_T length, ULONG flags,
                               OVERLAPPED* request) noexcept {
  if (profile().cannot_secure_memory && (flags & spi::kMrDoNotSecureVm) == 0)
    return spi::kAccessViolation;
  return perform(request, [&](OVERLAPPED* /*ours*/) {
    // Given no OVERLAPPED, softnd finishes inline.
    const HRESULT status = inner().Register(buffer, length, flags, nullptr);
    if (status != spi::kSuccess) return status;
    registered_ = true;
    const os::Guard guard(card().mutex);
    if ((flags & spi::kMrReadSink) != 0) card().read_sinks.insert(inner().GetLocalToken());
    return status;
  });
}

HRESULT MemoryRegion::Deregister(OVERLAPPED* request) noexcept {
  return clean_up(request, [&](OVERLAPPED* /*ours*/) {
    const UINT32 local_token = inner().GetLocalToken();
    const HRESULT status = inner().Deregister(nullptr);
    if (status != spi::kSuccess) return status;
    registered_ = false;
    const os::Guard guard(card().mutex);
    card().read_sinks.erase(local_token);
    return status;
  });
}

UINT32 MemoryRegion::token(UINT32 value) const {
  if (profile().strict && (!registered_ || has_requests())) {
    misuse("a token was read before Register had finished");
  }
  return value;
}

}  // namespace ndverbs::profiles
