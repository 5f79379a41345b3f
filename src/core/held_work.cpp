#include "core/held_work.hpp"

#include <algorithm>

namespace ndverbs::core {

HeldWork::HeldWork(const QueueSizes& sizes)
    : work_(std::make_unique_for_overwrite<Work[]>(sizes.tx_depth)),
      buffers_(std::make_unique_for_overwrite<spi::Sge[]>(sizes.tx_depth * sizes.tx_sge)),
      inline_data_(
          std::make_unique_for_overwrite<std::byte[]>(sizes.tx_depth * sizes.inline_size)) {}

void HeldWork::add(const Work& work) noexcept {
  const std::span<spi::Sge> buffers(buffers_.get() + buffers_used_, work.sge_count);
  std::copy_n(work.sge, work.sge_count, buffers.begin());
  buffers_used_ += work.sge_count;
  if ((work.flags & spi::kOpInline) != 0) {
    for (spi::Sge& buffer : buffers) {
      std::byte* copy = inline_data_.get() + inline_used_;
      std::copy_n(static_cast<const std::byte*>(buffer.buffer), buffer.length, copy);
      buffer.buffer = copy;
      inline_used_ += buffer.length;
    }
  }
  Work& held = work_[count_++];
  held = work;
  held.sge = buffers.data();
}

}  // namespace ndverbs::core
