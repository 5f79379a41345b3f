#include "fabric/msg/transfer.hpp"

namespace ndverbs::fabric {

ssize_t count_error(std::size_t count, std::size_t limit) noexcept {
  base::warn("{} buffers are too many for one call; iov_limit is {}", count, limit);
  return -FI_EINVAL;
}

ssize_t length_error(std::size_t length, std::size_t limit, const char* name) noexcept {
  base::warn("{} bytes are too many for one call; {} is {}", length, name, limit);
  return -FI_EMSGSIZE;
}

ssize_t unregistered_error(std::size_t length, std::size_t inject_size) noexcept {
  base::warn(
      "a buffer of this {}-byte transfer has no descriptor: pass fi_mr_desc (only {} bytes "
      "may go without one)",
      length, inject_size);
  return -FI_EINVAL;
}

ssize_t cq_data_error() noexcept {
  base::warn("remote CQ data needs immediate data, which this adapter lacks: cq_data_size is 0");
  return -FI_EOPNOTSUPP;
}

ssize_t level_error() noexcept {
  base::warn("FI_MATCH_COMPLETE and FI_COMMIT_COMPLETE are not supported; FI_DELIVERY_COMPLETE is");
  return -FI_EBADFLAGS;
}

ssize_t post_failure(HRESULT status) noexcept {
  if (status != spi::kNoMoreEntries) base::info("a post failed: {:#x}", static_cast<ULONG>(status));
  return -core::error_number(status);
}

}  // namespace ndverbs::fabric
