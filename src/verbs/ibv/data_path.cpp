// A verbs request is nearly an ND request, so a post passes on the program's own buffers and wr_id.
// Nothing is tracked, except receives on an adapter that drops immediate data. The adapter checks
// the limits.
#include "verbs/ibv/data_path.hpp"

#include "verbs/ibv/address_handle.hpp"
#include "verbs/ibv/queue_pair.hpp"
#include "verbs/ibv/work_completion.hpp"

namespace ndverbs::verbs {
namespace {

using core::Operation;
using core::Tracking;

static_assert(sizeof(ibv_sge) == sizeof(spi::Sge) &&
              offsetof(ibv_sge, lkey) == offsetof(spi::Sge, token));

template <class Request>
const spi::Sge* buffers_of(const Request& request) noexcept {
  return reinterpret_cast<const spi::Sge*>(request.sg_list);
}

// A request with one nonempty buffer can give ND the program's own sg_list.
template <class Request>
NDVERBS_INLINE bool has_one_buffer(const Request& request) noexcept {
  return request.num_sge == 1 && request.sg_list->length != 0;
}

// Calls `post` with the request's buffers, less the empty ones. Linux's drivers leave those out,
// but an ND driver may pass one on, and Mellanox's cards take a length of 0 for 2 GiB.
template <class Request, class Post>
NDVERBS_INLINE HRESULT with_buffers(const Request& request, std::size_t max, Post post) noexcept {
  if (static_cast<ULONG>(request.num_sge) > max) return spi::kDataOverrun;
  spi::Sge buffers[core::kMaxSge];
  ULONG count = 0;
  for (const spi::Sge& buffer : std::span(buffers_of(request), request.num_sge)) {
    if (buffer.length != 0) buffers[count++] = buffer;
  }
  return post(count != 0 ? buffers : nullptr, count);
}

template <class Request>
void* context_of(const Request& request) noexcept {
  return reinterpret_cast<void*>(request.wr_id);
}

template <class Request>
NDVERBS_COLD int post_error(HRESULT status, Request* request, Request** bad) noexcept {
  *bad = request;
  if (status == spi::kNoMoreEntries) return ENOMEM;
  if (status == spi::kBufferOverflow) {
    base::warn(
        "a request is longer than max_msg_sz, or than max_inline_data if it is inline, or than the "
        "MTU if it is a datagram");
  } else {
    base::info("a post failed: {:#x}", static_cast<ULONG>(status));
  }
  return status == spi::kNotSupported ? EOPNOTSUPP : EINVAL;
}

// Posts a chain of requests, as far as the first that fails.
template <auto Post, class Queue, class Request>
NDVERBS_INLINE int post_chain(Queue& queue, Request* request, Request** bad) noexcept {
  for (; request != nullptr; request = request->next) {
    if (const HRESULT status = Post(queue, *request); status != spi::kSuccess) [[unlikely]]
      return post_error(status, request, bad);
  }
  return 0;
}

template <auto Post, auto Lock, class Request>
NDVERBS_OUTLINE int lock_and_post_chain(QueuePair& pair, Request* first, Request** bad) noexcept {
  const os::Guard guard((pair.core().*Lock)().mutex());
  return post_chain<Post>(pair, first, bad);
}

// A lone request is posted without the loop, which would keep more in registers across ND's call.
template <auto Post, auto Lock, class Request>
int post(ibv_qp* qp, Request* request, Request** bad) noexcept {
  auto& pair = static_cast<QueuePair&>(*qp);
  os::Mutex& mutex = (pair.core().*Lock)().mutex();
  if (request->next != nullptr || !mutex.try_lock()) [[unlikely]]
    return lock_and_post_chain<Post, Lock>(pair, request, bad);
  // Only a failure needs these, so they wait on the stack, and no registers are saved for them.
  Request* volatile const failed = request;
  Request** volatile const report = bad;
  if (const HRESULT status = Post(pair, *request); status != spi::kSuccess) [[unlikely]] {
    mutex.unlock();
    return post_error(status, failed, report);
  }
  mutex.unlock();
  return 0;
}

// Converts a request as if it had one buffer.
template <Operation Kind>
NDVERBS_INLINE core::WorkRequest work_of(const QueuePair& pair,
                                         const ibv_send_wr& request) noexcept {
  core::WorkRequest work{{context_of(request), Kind, core::Report::kSignaled},
                         buffers_of(request),
                         1,
                         pair.nd_flags(request.send_flags)};
  if constexpr (Kind == Operation::kCompareSwap || Kind == Operation::kFetchAdd) {
    work.remote_address = request.wr.atomic.remote_addr;
    work.remote_key = request.wr.atomic.rkey;
    work.compare_add = request.wr.atomic.compare_add;
    work.swap = request.wr.atomic.swap;
    work.flags &= ~(spi::kOpInline | spi::kOpSolicitEvent);
  } else if constexpr (Kind != Operation::kSend && Kind != Operation::kSendWithImmediate) {
    work.remote_address = request.wr.rdma.remote_addr;
    work.remote_key = request.wr.rdma.rkey;
  }
  // ND refuses a flag that does not apply, where verbs ignores it.
  if constexpr (Kind == Operation::kRead) work.flags &= ~(spi::kOpInline | spi::kOpSolicitEvent);
  if constexpr (Kind == Operation::kWrite) work.flags &= ~spi::kOpSolicitEvent;
  return work;
}

template <Operation Kind>
NDVERBS_INLINE HRESULT post_as(QueuePair& pair, const ibv_send_wr& request) noexcept {
  return with_buffers(request, pair.core().sizes().tx_sge,
                      [&](const spi::Sge* buffers, ULONG count) {
                        core::WorkRequest work = work_of<Kind>(pair, request);
                        if constexpr (core::properties_of(Kind).has_immediate)
                          work.immediate = ntohl(request.imm_data);
                        work.sge = buffers;
                        work.sge_count = count;
                        return pair.core().post<Tracking::kOff>(work);
                      });
}

HRESULT post_datagram(QueuePair& pair, const ibv_send_wr& request) noexcept {
  if (!pair.sends_datagrams()) return spi::kConnectionInvalid;
  const auto* handle = static_cast<const AddressHandle*>(request.wr.ud.ah);
  if (handle == nullptr || handle->pd != pair.pd) {
    base::warn("a datagram needs an address handle of its queue pair's protection domain");
    return spi::kInvalidParameter;
  }
  std::optional<UINT32> immediate;
  if (request.opcode == IBV_WR_SEND_WITH_IMM) immediate = ntohl(request.imm_data);
  return with_buffers(
      request, pair.core().sizes().tx_sge, [&](const spi::Sge* buffers, ULONG count) {
        return pair.core().verbs()->PostDatagram(
            context_of(request), buffers, count, pair.nd_flags(request.send_flags), immediate,
            {handle->path(), request.wr.ud.remote_qpn, request.wr.ud.remote_qkey});
      });
}

NDVERBS_OUTLINE HRESULT post_slow(QueuePair& pair, const ibv_send_wr& request) noexcept {
  if (const char* cause = pair.refusal_of(request.opcode)) {
    base::warn("cannot post opcode {}: {}", static_cast<int>(request.opcode), cause);
    return spi::kNotSupported;
  }
  if (pair.qp_type == IBV_QPT_UD && pair.core().state() != core::QueuePair::State::kError)
    return post_datagram(pair, request);
  switch (request.opcode) {
    case IBV_WR_SEND: return post_as<Operation::kSend>(pair, request);
    case IBV_WR_RDMA_WRITE: return post_as<Operation::kWrite>(pair, request);
    case IBV_WR_RDMA_READ: return post_as<Operation::kRead>(pair, request);
    case IBV_WR_SEND_WITH_IMM: return post_as<Operation::kSendWithImmediate>(pair, request);
    case IBV_WR_RDMA_WRITE_WITH_IMM: return post_as<Operation::kWriteWithImmediate>(pair, request);
    case IBV_WR_ATOMIC_CMP_AND_SWP: return post_as<Operation::kCompareSwap>(pair, request);
    default: return post_as<Operation::kFetchAdd>(pair, request);
  }
}

// The fast path is for a Send or Write of one buffer.
NDVERBS_INLINE HRESULT post_one(QueuePair& pair, const ibv_send_wr& request) noexcept {
  if (!has_one_buffer(request) || !pair.core().is_ready()) [[unlikely]]
    return post_slow(pair, request);
  if (request.opcode == IBV_WR_SEND) [[likely]]
    return pair.core().issue(work_of<Operation::kSend>(pair, request));
  if (request.opcode == IBV_WR_RDMA_WRITE)
    return pair.core().issue(work_of<Operation::kWrite>(pair, request));
  return post_slow(pair, request);
}

// A verbs program cannot ask whether an adapter has immediate data. A zero-length receive is the
// one sign that it expects some, since such a receive can carry nothing else.
NDVERBS_COLD void warn_of_dropped_immediates() noexcept {
  static std::atomic<bool> warned{false};
  if (warned.exchange(true)) return;
  base::warn(
      "a receive has no room, as if for immediate data, but this adapter cannot deliver immediate "
      "data: if the peer sends any, it is lost; put the value in a message");
}

template <Tracking Mode>
NDVERBS_OUTLINE HRESULT receive_slow(core::QueuePair& pair, const ibv_recv_wr& request) noexcept {
  return with_buffers(request, pair.sizes().rx_sge, [&](const spi::Sge* buffers, ULONG count) {
    if (Mode == Tracking::kOff) return pair.nd().Receive(context_of(request), buffers, count);
    if (count == 0) warn_of_dropped_immediates();
    return pair.receive(context_of(request), buffers, count);
  });
}

template <Tracking Mode>
NDVERBS_INLINE HRESULT receive_one(QueuePair& pair, const ibv_recv_wr& request) noexcept {
  if (Mode == Tracking::kOff && has_one_buffer(request)) [[likely]]
    return pair.core().nd().Receive(context_of(request), buffers_of(request), 1);
  return receive_slow<Mode>(pair.core(), request);
}

template <Tracking Mode>
HRESULT receive_shared(core::SharedReceiveQueue& queue, const ibv_recv_wr& request) noexcept {
  return with_buffers(request, queue.sge(), [&](const spi::Sge* buffers, ULONG count) {
    if (Mode != Tracking::kOff && count == 0) warn_of_dropped_immediates();
    return queue.receive(context_of(request), buffers, count);
  });
}

template <Tracking Mode>
int post_shared_receive(ibv_srq* srq, ibv_recv_wr* first, ibv_recv_wr** bad) noexcept {
  return post_chain<receive_shared<Mode>>(static_cast<SharedReceiveQueue&>(*srq).core(), first,
                                          bad);
}

template <Tracking Mode>
NDVERBS_FLATTEN NDVERBS_OUTLINE int poll_many(core::CompletionQueue& queue, int max,
                                              ibv_wc* entries) noexcept {
  const bool remote_errors = queue.group().adapter()->traits().reports_remote_errors;
  queue.lock().mutex().lock();
  const std::size_t count =
      queue.poll<Mode>(std::max(max, 0), [&](const core::Completion& completion) {
        fill_entry(*entries++, completion, remote_errors);
        return true;
      });
  queue.lock().mutex().unlock();
  if (count == 0) queue.lock().mutex().yield_to_waiters();
  return static_cast<int>(count);
}

// The fast path of ibv_poll_cq.
template <Tracking Mode, class Result>
int poll_one(ibv_cq* cq, int max, ibv_wc* entry) noexcept {
  using enum core::CompletionQueue::One;
  core::CompletionQueue& queue = static_cast<CompletionQueue&>(*cq).core();
  if (max != 1 || !queue.lock().mutex().try_lock()) [[unlikely]]
    return poll_many<Mode>(queue, max, entry);
  core::Completion completion;
  const auto found = queue.poll_one<Mode, Result>(completion);
  if (found == kTaken) [[likely]] {
    fill_entry(*entry, completion, false);
    queue.lock().mutex().unlock();
    return 1;
  }
  queue.lock().mutex().unlock();
  if (found == kAskPoll) return poll_many<Mode>(queue, 1, entry);
  queue.lock().mutex().yield_to_waiters();
  return 0;
}

int request_event(ibv_cq* cq, int solicited_only) {
  return static_cast<CompletionQueue*>(cq)->request_event(solicited_only != 0);
}

template <Tracking Mode, class Result>
Tracking set_ops(ibv_context_ops& ops) noexcept {
  ops.req_notify_cq = request_event;
  ops.post_send = post<post_one, &core::QueuePair::transmit_lock>;
  ops.post_recv = post<receive_one<Mode>, &core::QueuePair::receive_lock>;
  ops.post_srq_recv = post_shared_receive<Mode>;
  ops.poll_cq = poll_one<Mode, Result>;
  return Mode;
}

}  // namespace

core::Tracking set_data_path(ibv_context_ops& ops, const core::Traits& traits) noexcept {
  if (traits.has_immediates) return set_ops<Tracking::kOff, spi::ManaResult>(ops);
  // An adapter that drops immediate data can report more bytes than a receive holds, which shows
  // only if receives are tracked.
  return traits.drops_immediates() ? set_ops<Tracking::kReceives, spi::Result>(ops)
                                   : set_ops<Tracking::kOff, spi::Result>(ops);
}

}  // namespace ndverbs::verbs
