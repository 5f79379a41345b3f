#include "profiles/queues.hpp"

#include <span>

#include "base/first_send.hpp"
#include "base/log.hpp"

namespace ndverbs::profiles {
namespace {

constexpr std::string_view kOverflowed = "a completion queue overflowed";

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
    // A wake-up with nothing to show.
    if (type != spi::kNotifyErrors && card().relay->one_in(8)) return spi::kSuccess;
    const HRESULT status = inner().Notify(type, ours);
    if (status == spi::kBufferOverflow) misuse(kOverflowed);
    return status;
  });
}

ULONG CompletionQueue::GetResults(spi::Result* results, ULONG capacity) noexcept {
  const ULONG count = inner().GetResults(results, capacity);
  for (spi::Result& result : std::span(results, count)) {
    auto* pair = static_cast<PairState*>(result.queue_pair_context);
    result.queue_pair_context = pair->client_context;
    if (result.request_type == spi::RequestType::kReceive) {
      pair->has_received = true;
      if (profile().written_with_immediate != 0)
        result.bytes_transferred = profile().written_with_immediate;
    }
    if (profile().strict) follow_documents(result);
    if (result.status == spi::kCanceled && is_removed()) result.status = spi::kDeviceRemoved;
  }
  return count;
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
  if (const HRESULT refusal = admit(list, count)) return refusal;
  return inner().Send(context, list, count, flags);
}

HRESULT QueuePair::Write(void* context, const spi::Sge* list, ULONG count, UINT64 address,
                         UINT32 token, ULONG flags) noexcept {
  if (const HRESULT refusal = admit(list, count)) return refusal;
  return inner().Write(context, list, count, address, token, flags);
}

HRESULT QueuePair::Read(void* context, const spi::Sge* list, ULONG count, UINT64 address,
                        UINT32 token, ULONG flags) noexcept {
  if (count > card().info.max_read_sge) return spi::kDataOverrun;
  if (const HRESULT refusal = admit(list, count)) return refusal;
  std::vector<spi::Sge> sinks(list, list + count);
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
  const OverlappedChild* owner = this;
  if (profile().strict && (!registered_ || card().relay->has_requests_of(owner))) {
    misuse("a token was read before Register had finished");
  }
  return value;
}

}  // namespace ndverbs::profiles
