#include "core/queue/deferred_sends.hpp"

#include <algorithm>

namespace ndverbs::core {

DeferredSends::DeferredSends(const QueueSizes& sizes)
    : sizes_(sizes),
      work_(std::make_unique_for_overwrite<WorkRequest[]>(sizes.tx_depth)),
      buffers_(std::make_unique_for_overwrite<spi::Sge[]>(sizes.tx_depth * sizes.tx_sge)),
      inline_data_(
          std::make_unique_for_overwrite<std::byte[]>(sizes.tx_depth * sizes.inline_size)) {}

HRESULT DeferredSends::add(const WorkRequest& work) noexcept {
  if (count_ == sizes_.tx_depth) return spi::kNoMoreEntries;
  if (work.sge_count > sizes_.tx_sge) return spi::kDataOverrun;
  const bool is_inline = (work.flags & spi::kOpInline) != 0;
  std::size_t length = 0;
  for (const spi::Sge& buffer : std::span(work.sge, work.sge_count)) length += buffer.length;
  if (is_inline && length > sizes_.inline_size) return spi::kBufferOverflow;
  const std::span<spi::Sge> buffers(buffers_.get() + buffers_used_, work.sge_count);
  std::copy_n(work.sge, work.sge_count, buffers.begin());
  buffers_used_ += work.sge_count;
  if (is_inline) {
    for (spi::Sge& buffer : buffers) {
      std::byte* copy = inline_data_.get() + inline_used_;
      std::copy_n(static_cast<const std::byte*>(buffer.buffer), buffer.length, copy);
      buffer.buffer = copy;
      inline_used_ += buffer.length;
    }
  }
  WorkRequest& deferred = work_[count_++];
  deferred = work;
  deferred.sge = buffers.data();
  return spi::kSuccess;
}

}  // namespace ndverbs::core
