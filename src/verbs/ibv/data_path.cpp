// A verbs request is nearly an ND request, so a post passes on the program's own buffers and wr_id.
// Nothing is tracked, except receives on an adapter that drops immediate data. The adapter checks
// the limits.
#include "verbs/ibv/data_path.hpp"

#include <bit>
#include <cstring>

#include "verbs/ibv/queue_pair.hpp"
#include "verbs/ibv/work_completion.hpp"

namespace ndverbs::verbs {
namespace {

using core::Operation;
constexpr auto kUntracked = core::Tracking::kOff;

static_assert(sizeof(ibv_sge) == sizeof(spi::Sge) &&
              offsetof(ibv_sge, lkey) == offsetof(spi::Sge, token));

template <class Request>
const spi::Sge* buffers_of(const Request& request) noexcept {
  return reinterpret_cast<const spi::Sge*>(request.sg_list);
}

// A request with one nonempty buffer can give ND the program's own sg_list.
template <class Request>
bool has_one_buffer(const Request& request) noexcept {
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
    base::warn("a request is longer than max_inline_data, if it is inline, or than max_msg_sz");
  } else {
    base::info("a post failed: {:#x}", static_cast<ULONG>(status));
  }
  return status == spi::kNotSupported ? EOPNOTSUPP : EINVAL;
}

// Posts a chain of requests, as far as the first that fails.
template <class Queue, class Request, HRESULT (*Post)(Queue&, const Request&)>
NDVERBS_OUTLINE int post_chain(Queue& queue, Request* request, Request** bad) noexcept {
  const os::Guard guard(queue.data_mutex());
  for (; request != nullptr; request = request->next) {
    if (const HRESULT status = Post(queue, *request); status != spi::kSuccess) {
      return post_error(status, request, bad);
    }
  }
  return 0;
}

template <Operation Kind>
NDVERBS_INLINE HRESULT post_as(QueuePair& pair, const ibv_send_wr& request) noexcept {
  core::WorkRequest work{{context_of(request), Kind, core::Report::kSignaled},
                         nullptr,
                         0,
                         pair.nd_flags(request.send_flags)};
  if constexpr (Kind != Operation::kSend && Kind != Operation::kSendWithImmediate) {
    work.remote_address = request.wr.rdma.remote_addr;
    work.remote_key = request.wr.rdma.rkey;
  }
  // ND refuses a flag that does not apply, where verbs ignores it.
  if constexpr (Kind == Operation::kRead) work.flags &= ~(spi::kOpInline | spi::kOpSolicitEvent);
  if constexpr (Kind == Operation::kWrite) work.flags &= ~spi::kOpSolicitEvent;
  if constexpr (core::properties_of(Kind).has_immediate) {
    if (!pair.has_immediates()) {
      base::warn("this adapter has no immediate data; put the value in the message");
      return spi::kNotSupported;
    }
    work.immediate = ntohl(request.imm_data);
  }
  return with_buffers(request, pair.core().sizes().tx_sge,
                      [&](const spi::Sge* buffers, ULONG count) {
                        work.sge = buffers;
                        work.sge_count = count;
                        return pair.core().post<kUntracked>(work);
                      });
}

HRESULT post_slow(QueuePair& pair, const ibv_send_wr& request) noexcept {
  switch (request.opcode) {
    case IBV_WR_SEND: return post_as<Operation::kSend>(pair, request);
    case IBV_WR_RDMA_WRITE: return post_as<Operation::kWrite>(pair, request);
    case IBV_WR_RDMA_READ: return post_as<Operation::kRead>(pair, request);
    case IBV_WR_SEND_WITH_IMM: return post_as<Operation::kSendWithImmediate>(pair, request);
    case IBV_WR_RDMA_WRITE_WITH_IMM: return post_as<Operation::kWriteWithImmediate>(pair, request);
    default:
      base::warn(
          "NetworkDirect has no atomics, windows or invalidation (opcode {}); use Send, RDMA Write "
          "and RDMA Read",
          static_cast<int>(request.opcode));
      return spi::kNotSupported;
  }
}

HRESULT receive_own(QueuePair& pair, const ibv_recv_wr& request) noexcept {
  return with_buffers(request, pair.core().sizes().rx_sge,
                      [&](const spi::Sge* buffers, ULONG count) {
                        return pair.core().nd().Receive(context_of(request), buffers, count);
                      });
}

HRESULT receive_shared(SharedReceiveQueue& queue, const ibv_recv_wr& request) noexcept {
  return with_buffers(request, queue.core().sge(), [&](const spi::Sge* buffers, ULONG count) {
    return queue.core().nd().Receive(context_of(request), buffers, count);
  });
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

HRESULT receive_own_tracked(QueuePair& pair, const ibv_recv_wr& request) noexcept {
  return with_buffers(request, pair.core().sizes().rx_sge,
                      [&](const spi::Sge* buffers, ULONG count) {
                        if (count == 0) warn_of_dropped_immediates();
                        return pair.core().receive(context_of(request), buffers, count);
                      });
}

HRESULT receive_shared_tracked(SharedReceiveQueue& queue, const ibv_recv_wr& request) noexcept {
  return with_buffers(request, queue.core().sge(), [&](const spi::Sge* buffers, ULONG count) {
    if (count == 0) warn_of_dropped_immediates();
    return queue.core().receive(context_of(request), buffers, count);
  });
}

// A failed ND post has had no effect, so the slow path can try it again and report the cause.
template <class Request, HRESULT (*Post)(QueuePair&, const Request&)>
NDVERBS_OUTLINE int unlock_and_post(QueuePair& pair) noexcept {
  auto* request = static_cast<Request*>(pair.posting.request);
  auto** bad = static_cast<Request**>(pair.posting.bad);
  pair.data_mutex().unlock();
  return post_chain<QueuePair, Request, Post>(pair, request, bad);
}

NDVERBS_OUTLINE int wake_and_return(os::Mutex& mutex, int result) noexcept {
  mutex.wake_waiter();
  return result;
}

NDVERBS_INLINE int unlock_and_return(os::Mutex& mutex, int result) noexcept {
  return mutex.release() ? wake_and_return(mutex, result) : result;
}

// The fast path: one request, with the lock already taken. Every exit is a tail call, so only the
// queue pair's address has to be kept across the ND call.
template <auto Post, class Request, class Issue>
NDVERBS_INLINE int post_lone(QueuePair& pair, Request* request, Request** bad,
                             Issue issue) noexcept {
  pair.posting = {request, bad};
  if (issue() != spi::kSuccess) [[unlikely]]
    return unlock_and_post<Request, Post>(pair);
  return unlock_and_return(pair.data_mutex(), 0);
}

int post_send(ibv_qp* qp, ibv_send_wr* request, ibv_send_wr** bad) noexcept {
  auto& pair = static_cast<QueuePair&>(*qp);
  if (request->next != nullptr || !has_one_buffer(*request) || request->opcode != IBV_WR_SEND ||
      !pair.data_mutex().try_lock()) [[unlikely]] {
    return post_chain<QueuePair, ibv_send_wr, post_slow>(pair, request, bad);
  }
  return post_lone<post_slow>(pair, request, bad, [&] {
    if (!pair.core().is_ready()) [[unlikely]]
      return spi::kConnectionInvalid;
    return pair.core().nd().Send(context_of(*request), buffers_of(*request), 1,
                                 pair.nd_flags(request->send_flags));
  });
}

int post_receive(ibv_qp* qp, ibv_recv_wr* request, ibv_recv_wr** bad) noexcept {
  auto& pair = static_cast<QueuePair&>(*qp);
  if (request->next != nullptr || !has_one_buffer(*request) || !pair.data_mutex().try_lock())
      [[unlikely]] {
    return post_chain<QueuePair, ibv_recv_wr, receive_own>(pair, request, bad);
  }
  return post_lone<receive_own>(pair, request, bad, [&] {
    return pair.core().nd().Receive(context_of(*request), buffers_of(*request), 1);
  });
}

int post_tracked_receive(ibv_qp* qp, ibv_recv_wr* request, ibv_recv_wr** bad) noexcept {
  return post_chain<QueuePair, ibv_recv_wr, receive_own_tracked>(static_cast<QueuePair&>(*qp),
                                                                 request, bad);
}

template <auto Post>
int post_shared_receive(ibv_srq* srq, ibv_recv_wr* request, ibv_recv_wr** bad) {
  return post_chain<SharedReceiveQueue, ibv_recv_wr, Post>(static_cast<SharedReceiveQueue&>(*srq),
                                                           request, bad);
}

template <core::Tracking Mode = kUntracked>
NDVERBS_OUTLINE int poll_slow(CompletionQueue& queue, int max, ibv_wc* entries) noexcept {
  const bool remote_errors = queue.domain()->adapter()->traits().reports_remote_errors;
  queue.data_mutex().lock();
  const std::size_t count =
      queue.core().poll<Mode>(std::max(max, 0), [&](const core::Completion& completion) {
        fill_entry(*entries++, completion, remote_errors);
        return true;
      });
  queue.data_mutex().unlock();
  if (count == 0) queue.data_mutex().yield_to_waiters();
  return static_cast<int>(count);
}

// Fills an ibv_wc straight from a successful ND result. The result begins with its status, its
// length and the queue pair's context, whose top half is the QPN; ibv_wc has vendor_err, byte_len
// and qp_num at matching offsets, so one copy sets them.
NDVERBS_INLINE void fill_success(CompletionQueue& queue, const spi::Result& result) noexcept {
  static_assert(offsetof(ibv_wc, opcode) == offsetof(ibv_wc, status) + 4 &&
                offsetof(ibv_wc, byte_len) == offsetof(ibv_wc, vendor_err) + 4 &&
                offsetof(ibv_wc, qp_num) == offsetof(ibv_wc, vendor_err) + 12 &&
                std::endian::native == std::endian::little);
  ibv_wc& entry = *queue.polling.entry;
  auto* bytes = reinterpret_cast<std::byte*>(&entry);
  entry.wr_id = reinterpret_cast<std::uintptr_t>(result.request_context);
  std::memcpy(bytes + offsetof(ibv_wc, status),
              queue.status_and_opcode[static_cast<ULONG>(result.request_type)], 8);
  std::memcpy(bytes + offsetof(ibv_wc, vendor_err), &result, 16);
  entry.wc_flags = 0;
}

NDVERBS_INLINE void fill_success(CompletionQueue& queue, const spi::ManaResult& result) noexcept {
  fill_entry(*queue.polling.entry, core::completion_of(result), false);
}

NDVERBS_OUTLINE int finish_empty_poll(CompletionQueue& queue) noexcept {
  queue.data_mutex().unlock();
  queue.data_mutex().yield_to_waiters();
  return 0;
}

NDVERBS_OUTLINE int unlock_and_poll(CompletionQueue& queue, ibv_wc* entry) noexcept {
  queue.data_mutex().unlock();
  return poll_slow(queue, 1, entry);
}

template <class Result>
NDVERBS_OUTLINE int finish_failed_poll(CompletionQueue& queue) noexcept {
  queue.core().push_results<Result>({&std::get<Result>(queue.polling.results), 1});
  return unlock_and_poll(queue, queue.polling.entry);
}

// The fast path of ibv_poll_cq, for one successful completion.
template <class Result>
int poll_queue(ibv_cq* cq, int max, ibv_wc* entry) noexcept {
  auto& queue = static_cast<CompletionQueue&>(*cq);
  if (max != 1 || !queue.data_mutex().try_lock()) [[unlikely]]
    return poll_slow(queue, max, entry);
  spi::IND2CompletionQueue* direct = queue.core().direct();
  if (direct == nullptr) [[unlikely]]
    return unlock_and_poll(queue, entry);
  queue.polling.entry = entry;
  const ULONG count = core::get_results(*direct, &std::get<Result>(queue.polling.results), 1);
  if (count == 0) [[unlikely]]
    return finish_empty_poll(queue);
  const Result& result = std::get<Result>(queue.polling.results);
  if (result.status != spi::kSuccess) [[unlikely]]
    return finish_failed_poll<Result>(queue);
  fill_success(queue, result);
  return unlock_and_return(queue.data_mutex(), static_cast<int>(count));
}

int poll_tracked(ibv_cq* cq, int max, ibv_wc* entries) noexcept {
  return poll_slow<core::Tracking::kReceives>(static_cast<CompletionQueue&>(*cq), max, entries);
}

int request_event(ibv_cq* cq, int solicited_only) {
  return static_cast<CompletionQueue*>(cq)->request_event(solicited_only != 0);
}

}  // namespace

core::Tracking set_data_path(ibv_context_ops& ops, const core::Traits& traits) noexcept {
  ops.req_notify_cq = request_event;
  ops.post_send = post_send;
  // An adapter that drops immediate data can report more bytes than a receive holds, which shows
  // only if receives are tracked.
  if (traits.drops_immediates()) {
    ops.poll_cq = poll_tracked;
    ops.post_recv = post_tracked_receive;
    ops.post_srq_recv = post_shared_receive<receive_shared_tracked>;
    return core::Tracking::kReceives;
  }
  ops.poll_cq = traits.has_immediates ? poll_queue<spi::ManaResult> : poll_queue<spi::Result>;
  ops.post_recv = post_receive;
  ops.post_srq_recv = post_shared_receive<receive_shared>;
  return kUntracked;
}

}  // namespace ndverbs::verbs
