// Copies of the requests that a queue pair may not issue yet.
#pragma once

#include <memory>
#include <span>

#include "core/device/queue_sizes.hpp"
#include "core/queue/work_request.hpp"

namespace ndverbs::core {

class DeferredSends {
 public:
  // Allocates room for a whole send queue, whose pages stay untouched until they are used.
  explicit DeferredSends(const QueueSizes& sizes);

  // Copies the list of buffers, and the data itself if it is inline.
  // Refuses what the queue pair would, with the same status.
  HRESULT add(const WorkRequest& work) noexcept;

  std::span<const WorkRequest> all() const noexcept { return {work_.get(), count_}; }

 private:
  QueueSizes sizes_;
  std::unique_ptr<WorkRequest[]> work_;
  std::unique_ptr<spi::Sge[]> buffers_;
  std::unique_ptr<std::byte[]> inline_data_;
  std::size_t count_ = 0;
  std::size_t buffers_used_ = 0;
  std::size_t inline_used_ = 0;
};

}  // namespace ndverbs::core
