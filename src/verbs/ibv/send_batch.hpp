// The ibv_wr_* calls. They gather a chain of ibv_send_wr, which ibv_wr_complete posts.
#pragma once

#include <memory>
#include <span>

#include "os/mutex.hpp"
#include "verbs/entry.hpp"

namespace ndverbs::verbs {

class QueuePair;

class SendBatch {
 public:
  // Throws for a send_ops_flags bit that the queue pair cannot have. Fills in its ibv_qp_ex.
  SendBatch(QueuePair& pair, std::uint64_t send_ops_flags);

 private:
  static SendBatch& of(ibv_qp_ex* qp) noexcept;
  static void set_calls(ibv_qp_ex& qp) noexcept;

  ibv_send_wr& add(ibv_wr_opcode opcode) noexcept;
  ibv_send_wr& add_rdma(ibv_wr_opcode opcode, std::uint32_t rkey, std::uint64_t address) noexcept;
  // After a failure this is a spare request, so that the calls need no checks of their own.
  ibv_send_wr& last() noexcept;
  void set_buffers(std::span<const ibv_sge> buffers) noexcept;
  void set_inline_data(std::span<const ibv_data_buf> pieces) noexcept;
  void refuse(int error, const char* cause) noexcept;
  const char* fault_of(const ibv_send_wr& request) const noexcept;
  void check_all() noexcept;
  int complete() noexcept;

  QueuePair& pair_;
  const ibv_qp_cap cap_;
  const std::uint64_t operations_;
  const std::uint64_t max_length_;
  os::Mutex mutex_;  // Held from ibv_wr_start to ibv_wr_complete or ibv_wr_abort.
  std::size_t count_ = 0;
  int error_ = 0;
  ibv_send_wr spare_{};
  // The first has max_send_wr requests, and the others each request's buffers and inline data.
  std::unique_ptr<ibv_send_wr[]> requests_;
  std::unique_ptr<ibv_sge[]> buffers_;
  std::unique_ptr<std::byte[]> inline_data_;
};

}  // namespace ndverbs::verbs
