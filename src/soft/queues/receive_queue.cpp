#include "soft/queues/receive_queue.hpp"

#include <algorithm>
#include <utility>

#include "soft/queues/send_queue.hpp"

namespace ndverbs::soft {

ReceiveQueue::ReceiveQueue(const ReceiveQueueSize& size)
    : receives_(size.depth, size.sges * sizeof(spi::Sge)), max_sges_(size.sges) {}

ReceiveQueue::~ReceiveQueue() {
  for (; !receives_.empty(); receives_.pop()) {
    slots_->give_back();
  }
}

HRESULT ReceiveQueue::post(void* context, std::span<const spi::Sge> buffers) {
  if (buffers.size() > max_sges_) return spi::kDataOverrun;
  if (slots_->taken() >= receives_.capacity()) return spi::kNoMoreEntries;
  // Room beyond the longest message is harmless: it is never used.
  const auto length = std::min<std::uint64_t>(total_length(buffers), kMaxTransferBytes);
  slots_->take();
  ++total_posted_;
  Posted& posted = receives_.push(
      {context, static_cast<std::uint32_t>(length), static_cast<std::uint32_t>(buffers.size())});
  std::ranges::copy(buffers, trailing<spi::Sge>(posted));

  while (!waiters_.empty() && !empty()) waiters_.pop_front().on_receive_posted();
  return spi::kSuccess;
}

void ReceiveQueue::claim(ClaimedReceive& into) {
  Posted& posted = receives_[0];
  into.context = posted.context;
  into.slots = slots_.get();
  into.length = posted.length;
  into.buffer_count = posted.buffer_count;
  std::copy_n(trailing<spi::Sge>(posted), posted.buffer_count, into.buffers.begin());
  receives_.pop();
  if (is_low()) {
    on_low_();
  }
}

void ReceiveQueue::watch_level(std::uint32_t threshold, std::function<void()> on_low) {
  threshold_ = threshold;
  on_low_ = std::move(on_low);
}

}  // namespace ndverbs::soft
