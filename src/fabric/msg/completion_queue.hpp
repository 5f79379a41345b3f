#pragma once

#include "core/queue/completion_queue.hpp"
#include "fabric/domain.hpp"
#include "fabric/wait_object.hpp"

namespace ndverbs::fabric {

class CompletionQueue final : public fid_cq, public UseCounted {
 public:
  using Handle = fid_cq;

  CompletionQueue(Domain& domain, const fi_cq_attr& attributes, void* context);

  const Domain& domain() const noexcept { return *domain_; }
  core::CompletionQueue& core() noexcept { return queue_; }

  // Returns 0 if the program may sleep on the wait object.
  int try_wait() noexcept;

  // Keeps a closed endpoint's memory until another endpoint closes, or this queue does.
  // Endpoint::close says why.
  using ClosedEndpoint = std::unique_ptr<struct fid, void (*)(struct fid*)>;
  void keep_closed_endpoint(ClosedEndpoint closed) noexcept {
    const core::DataGuard guard(queue_.lock());
    closed_.swap(closed);
  }

 private:
  template <class Entry>
  fi_ops_cq* ops_for() const noexcept;
  template <class Entry, class Result>
  static fi_ops_cq* ops_for() noexcept;

  template <class Entry, class Result>
  static ssize_t read_one(fid_cq* handle, void* entry, std::size_t count) noexcept;
  template <class Entry>
  ssize_t finish_read_one(core::CompletionQueue::One found, void* entry) noexcept;
  template <class Entry>
  ssize_t read(void* entries, std::size_t count) noexcept;
  template <class Entry>
  ssize_t read_waiting(void* entries, std::size_t count, const void* condition,
                       int timeout) noexcept;
  ssize_t read_error(fi_cq_err_entry* entry, std::uint64_t flags);
  void refuse_receives(std::uint32_t number) noexcept;
  void signal() noexcept;
  int control(int command, void* argument);
  int arm(core::DirectWait* direct = nullptr) noexcept;
  int arm_if_empty() noexcept;

  UseRef<Domain> domain_;
  bool waits_for_threshold_;
  WaitObject wait_;
  // fi_cq_signal ends every wait in progress, or the next wait if there is none.
  std::atomic<std::uint64_t> signals_{0};
  std::atomic<std::uint64_t> signals_seen_{0};
  core::CompletionQueue queue_;
  ClosedEndpoint closed_{nullptr, nullptr};
};

}  // namespace ndverbs::fabric
