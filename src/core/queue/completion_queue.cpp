#include "core/queue/completion_queue.hpp"

#include "core/error.hpp"

namespace ndverbs::core {
namespace {

constexpr std::size_t kUsualDepth = 1024;
// Room grows on demand, so a huge size need not pin its memory from the start.
constexpr std::size_t kLargestFirstDepth = 65536;

}  // namespace

Reservation::Reservation(CompletionQueue& queue, std::size_t count)
    : queue_(queue), part_(queue.reserve(count)), count_(count) {}

Reservation::~Reservation() { queue_.unreserve(part_, count_); }

CompletionQueue::CompletionQueue(Domain& domain, std::size_t size, std::function<void()> wake)
    : domain_(domain),
      has_immediates_(domain.adapter()->traits().has_immediates),
      backlog_limit_(size == 0 ? kUsualDepth : std::clamp(size, kBatch, kLargestFirstDepth)),
      wake_(std::move(wake)) {
  kept_.reserve(backlog_limit_);
  direct_ = add_part(std::max(backlog_limit_, kUsualDepth)).queue.get();
}

CompletionQueue::~CompletionQueue() {
  os::Lock control(control_mutex);
  for (const auto& part : parts_) {
    part->queue->CancelOverlappedRequests();
    part->notify.reap(control);
    part->notify_solicited.reap(control);
  }
}

CompletionPart& CompletionQueue::add_part(std::size_t depth) {
  const Adapter& adapter = *domain_.adapter();
  depth = std::min<std::size_t>(depth, adapter.info().max_completion_queue_depth);

  const auto notified = [this](HRESULT status) { on_notified(status); };
  std::unique_ptr<CompletionPart> part(new CompletionPart{adapter.create_completion_queue(depth),
                                                          depth,
                                                          0,
                                                          {adapter.dispatcher(), notified},
                                                          {adapter.dispatcher(), notified}});
  return *parts_.emplace_back(std::move(part));
}

CompletionPart& CompletionQueue::part_with_room(std::size_t count) {
  for (const auto& part : parts_) {
    if (part->reserved + count <= part->depth) return *part;
  }
  const spi::AdapterInfo& info = domain_.adapter()->info();
  CompletionPart& last = *parts_.back();
  const std::size_t doubled = std::min<std::size_t>(std::max(2 * last.depth, last.reserved + count),
                                                    info.max_completion_queue_depth);
  if ((info.adapter_flags & spi::kAdapterCqResize) != 0 && last.reserved + count <= doubled &&
      last.queue->Resize(static_cast<ULONG>(doubled)) == spi::kSuccess) {
    last.depth = doubled;
    return last;
  }
  CompletionPart& added = add_part(doubled);
  direct_ = nullptr;
  wake();  // Whoever waits has not armed the new part.
  if (watchers_ != 0) arm();
  return added;
}

CompletionPart& CompletionQueue::reserve(std::size_t count) {
  kept_.reserve(std::max(kept_.size(), backlog_limit_) + reserved_ + count);
  CompletionPart& part = part_with_room(count);
  part.reserved += count;
  reserved_ += count;
  return part;
}

void CompletionQueue::unreserve(CompletionPart& part, std::size_t count) noexcept {
  part.reserved -= count;
  reserved_ -= count;
}

// reserve() has made room, unless queue pairs have closed one after another while nobody polled.
void CompletionQueue::keep(Completion completion) noexcept {
  try {
    kept_.reserve(kept_.size() + 1);
    kept_.push(completion);
    direct_ = nullptr;
  } catch (const std::bad_alloc&) {
    failure_.store(spi::kNoMemory);
    base::warn("out of memory: a completion of a closed endpoint is lost");
  }
}

template <class Result>
void CompletionQueue::collect_as(CompletionPart& part, std::size_t limit) noexcept {
  Result results[kBatch];
  while (kept_.size() < limit) {
    const auto asked = static_cast<ULONG>(std::min(limit - kept_.size(), kBatch));
    const ULONG count = get_results(*part.queue, results, asked);
    keep_results<Result>({results, count});
    if (count < asked) return;
  }
}

void CompletionQueue::collect_up_to(CompletionPart& part, std::size_t limit) noexcept {
  if (has_immediates_) {
    collect_as<spi::ManaResult>(part, limit);
  } else {
    collect_as<spi::Result>(part, limit);
  }
}

void CompletionQueue::collect(CompletionPart& part) noexcept {
  collect_up_to(part, backlog_limit_);
}

void CompletionQueue::collect_all(CompletionPart& part) noexcept { collect_up_to(part, SIZE_MAX); }

// Each time from another part first, so that a busy one starves none.
void CompletionQueue::collect_from_each(std::size_t limit) noexcept {
  ++next_part_;
  for (std::size_t step = 0; step < parts_.size(); ++step) {
    collect_up_to(*parts_[(next_part_ + step) % parts_.size()], std::min(limit, backlog_limit_));
  }
}

void CompletionQueue::on_emptied() noexcept {
  kept_.clear();
  if (parts_.size() == 1 && watchers_ == 0) direct_ = parts_.front()->queue.get();
}

bool CompletionQueue::has_entries() noexcept {
  collect_from_each(1);
  return !kept_.empty();
}

HRESULT CompletionQueue::arm(ULONG type) noexcept {
  if (const HRESULT failure = failure_.load(); failure != spi::kSuccess) return failure;
  for (const auto& part : parts_) {
    // A pending request for solicited results would not do for any result.
    (type == spi::kNotifyAny ? part->notify : part->notify_solicited)
        .start(*part->queue,
               [&](OVERLAPPED* request) { return part->queue->Notify(type, request); });
  }
  return spi::kSuccess;
}

void CompletionQueue::watch() noexcept {
  ++watchers_;
  direct_ = nullptr;
  look_for_watchers();
}

void CompletionQueue::look_for_watchers() noexcept {
  // With a full backlog nothing would be collected, and each arming would fire at once.
  if (watchers_ == 0 || kept_.size() >= backlog_limit_) return;
  arm();
  collect_from_each(backlog_limit_);
}

void CompletionQueue::on_notified(HRESULT status) noexcept {
  if (status == spi::kCanceled) return;
  if (status != spi::kSuccess) failure_.store(status);
  {
    const os::Guard data(domain_.lock().mutex());
    look_for_watchers();
  }
  wake();
}

}  // namespace ndverbs::core
