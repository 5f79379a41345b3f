#include "core/queue/completion_queue.hpp"

#include "core/error.hpp"

namespace ndverbs::core {
namespace {

constexpr std::size_t kDefaultDepth = 1024;
// Room grows on demand, so a huge size need not pin its memory from the start.
constexpr std::size_t kMaxFirstDepth = 65536;

}  // namespace

Reservation::Reservation(CompletionQueue& queue, std::size_t count)
    : queue_(queue), nd_queue_(queue.reserve(count)), count_(count) {}

Reservation::~Reservation() { queue_.unreserve(nd_queue_, count_); }

CompletionQueue::CompletionQueue(QueueGroup& group, std::size_t size, std::function<void()> wake)
    : lock_(group.is_thread_safe()),
      group_(group),
      queue_pairs_(group.queue_pairs()),
      has_immediates_(group.adapter()->traits().has_immediates),
      max_drained_(size == 0 ? kDefaultDepth : std::clamp(size, kBatch, kMaxFirstDepth)),
      wake_(std::move(wake)) {
  drained_.reserve(max_drained_);
  direct_ = add_nd_queue(std::max(max_drained_, kDefaultDepth)).queue.get();
}

CompletionQueue::~CompletionQueue() {
  os::Lock notices(group_.adapter()->dispatcher().notice_mutex());
  for (const auto& nd_queue : nd_queues_) {
    nd_queue->queue->CancelOverlappedRequests();
    nd_queue->notify.reap(notices);
    nd_queue->notify_solicited.reap(notices);
  }
}

NdQueue& CompletionQueue::add_nd_queue(std::size_t depth) {
  const Adapter& adapter = *group_.adapter();
  depth = std::min<std::size_t>(depth, adapter.info().max_completion_queue_depth);

  constexpr auto kNotice = OverlappedRequest::Kind::kNotice;
  const auto notified = [this](HRESULT status) { on_notified(status); };
  std::unique_ptr<NdQueue> nd_queue(new NdQueue{adapter.create_completion_queue(depth),
                                                depth,
                                                0,
                                                {adapter.dispatcher(), notified, kNotice},
                                                {adapter.dispatcher(), notified, kNotice}});
  return *nd_queues_.emplace_back(std::move(nd_queue));
}

NdQueue& CompletionQueue::nd_queue_with_capacity(std::size_t count) {
  for (const auto& nd_queue : nd_queues_) {
    if (nd_queue->reserved + count <= nd_queue->depth) return *nd_queue;
  }
  const spi::AdapterInfo& info = group_.adapter()->info();
  NdQueue& last = *nd_queues_.back();
  const std::size_t doubled = std::min<std::size_t>(std::max(2 * last.depth, last.reserved + count),
                                                    info.max_completion_queue_depth);
  if ((info.adapter_flags & spi::kAdapterCqResize) != 0 && last.reserved + count <= doubled &&
      last.queue->Resize(static_cast<ULONG>(doubled)) == spi::kSuccess) {
    last.depth = doubled;
    return last;
  }
  NdQueue& added = add_nd_queue(doubled);
  direct_ = nullptr;
  wake();  // Whoever waits has not armed the new ND queue.
  if (watchers_ != 0) arm();
  return added;
}

NdQueue& CompletionQueue::reserve(std::size_t count) {
  drained_.reserve(std::max(drained_.size(), max_drained_) + reserved_ + count);
  NdQueue& nd_queue = nd_queue_with_capacity(count);
  nd_queue.reserved += count;
  reserved_ += count;
  return nd_queue;
}

void CompletionQueue::unreserve(NdQueue& nd_queue, std::size_t count) noexcept {
  nd_queue.reserved -= count;
  reserved_ -= count;
}

// reserve() has made room, unless queue pairs have closed one after another while nobody polled.
void CompletionQueue::push_drained(Completion completion) noexcept {
  try {
    drained_.reserve(drained_.size() + 1);
    drained_.push(completion);
    direct_ = nullptr;
  } catch (const std::bad_alloc&) {
    failure_.store(spi::kNoMemory);
    base::warn("out of memory: a completion of a closed endpoint is lost");
  }
}

template <class Result>
void CompletionQueue::drain_as(NdQueue& nd_queue, std::size_t limit) noexcept {
  Result results[kBatch];
  while (drained_.size() < limit) {
    const auto asked = static_cast<ULONG>(std::min(limit - drained_.size(), kBatch));
    const ULONG count = get_results(*nd_queue.queue, results, asked);
    push_results<Result>({results, count});
    if (count < asked) return;
  }
}

void CompletionQueue::drain_up_to(NdQueue& nd_queue, std::size_t limit) noexcept {
  if (has_immediates_) {
    drain_as<spi::ManaResult>(nd_queue, limit);
  } else {
    drain_as<spi::Result>(nd_queue, limit);
  }
}

void CompletionQueue::drain(NdQueue& nd_queue) noexcept { drain_up_to(nd_queue, max_drained_); }

void CompletionQueue::drain_all(NdQueue& nd_queue) noexcept { drain_up_to(nd_queue, SIZE_MAX); }

// Each call begins with another ND queue, so that a busy one starves none.
void CompletionQueue::drain_each(std::size_t limit) noexcept {
  ++next_nd_queue_;
  for (std::size_t step = 0; step < nd_queues_.size(); ++step) {
    drain_up_to(*nd_queues_[(next_nd_queue_ + step) % nd_queues_.size()],
                std::min(limit, max_drained_));
  }
}

void CompletionQueue::on_emptied() noexcept {
  drained_.clear();
  if (nd_queues_.size() == 1 && watchers_ == 0) direct_ = nd_queues_.front()->queue.get();
}

bool CompletionQueue::has_entries() noexcept {
  drain_each(1);
  return !drained_.empty();
}

HRESULT CompletionQueue::arm(ULONG type) noexcept {
  if (const HRESULT failure = failure_.load(); failure != spi::kSuccess) return failure;
  for (const auto& nd_queue : nd_queues_) {
    // A pending request for solicited results would not do for any result.
    (type == spi::kNotifyAny ? nd_queue->notify : nd_queue->notify_solicited)
        .start(*nd_queue->queue,
               [&](OVERLAPPED* request) { return nd_queue->queue->Notify(type, request); });
  }
  return spi::kSuccess;
}

std::shared_ptr<DirectNotify> CompletionQueue::direct_notify() noexcept {
  if (nd_queues_.size() != 1 || failure_.load() != spi::kSuccess) return nullptr;
  try {
    if (!direct_notify_)
      direct_notify_ = DirectNotify::create(group_.adapter(), *nd_queues_.front()->queue);
    return *direct_notify_;
  } catch (const std::exception&) {
    return nullptr;  // The ordinary notification needs no resources.
  }
}

void CompletionQueue::watch() noexcept {
  ++watchers_;
  direct_ = nullptr;
  look_for_watchers();
}

void CompletionQueue::look_for_watchers() noexcept {
  // If drained_ is full nothing can be drained, and each arming would fire at once.
  if (watchers_ == 0 || drained_.size() >= max_drained_) return;
  arm();
  drain_each(max_drained_);
}

void CompletionQueue::on_notified(HRESULT status) noexcept {
  if (status == spi::kCanceled) return;
  if (status != spi::kSuccess) failure_.store(status);
  {
    const os::Guard data(lock_.mutex());
    look_for_watchers();
  }
  wake();
}

}  // namespace ndverbs::core
