// The completion queue of FI_EP_RDM endpoints. Software fills it, and it grows as needed.
#pragma once

#include "core/ring.hpp"
#include "fabric/domain.hpp"
#include "fabric/rxm/waiter.hpp"
#include "rdm/request.hpp"

namespace ndverbs::fabric::rxm {

struct Completion {
  fi_cq_tagged_entry entry;
  fi_addr_t source;
};

// What an error entry has beyond a Completion.
struct ErrorDetails {
  rdm::Failure failure;
  std::size_t overflow;    // The bytes that did not fit a receive.
  os::SocketAddress peer;  // For the text. It may be empty.
};

class CompletionQueue final : public fid_cq, public UseCounted {
 public:
  using Handle = fid_cq;

  CompletionQueue(Domain& domain, const fi_cq_attr& attributes, void* context);

  const Domain& domain() const noexcept { return *domain_; }
  Waiter& waiter() noexcept { return waiter_; }

  // `make` returns the Completion. It runs with the lock held, so that the entry is built in place.
  template <class Make>
  void push(Make make) noexcept {
    {
      const ThreadGuard guard(lock_);
      if (!completions_.full() || make_room(0)) new (&completions_.push()) Completion(make());
    }
    waiter_.wake_if_armed();
  }
  NDVERBS_COLD void push_error(Completion completion, const ErrorDetails& details) noexcept;
  // Returns 0 if the program may sleep on the wait object.
  int try_wait() noexcept;

 private:
  ssize_t read(void* entries, std::size_t count) noexcept;
  ssize_t read_from(void* entries, std::size_t count, fi_addr_t* sources) noexcept;
  ssize_t read_waiting(void* entries, std::size_t count, fi_addr_t* sources, const void* condition,
                       int timeout) noexcept;
  ssize_t take(void* entries, std::size_t count, fi_addr_t* sources) noexcept;
  NDVERBS_COLD bool make_room(std::size_t errors) noexcept;
  bool has_entries(std::size_t wanted) noexcept;
  ssize_t read_error(fi_cq_err_entry* entry, std::uint64_t flags);
  void signal() noexcept;
  int control(int command, void* argument);

  UseRef<Domain> domain_;
  std::size_t entry_size_;
  bool waits_for_threshold_;
  Waiter waiter_;
  // fi_cq_signal ends every wait in progress, or the next wait if there is none.
  std::atomic<std::uint64_t> signals_{0};
  std::atomic<std::uint64_t> signals_seen_{0};
  ThreadLock lock_;  // Taken after an endpoint's.
  core::Ring<Completion> completions_;
  core::Ring<ErrorDetails> errors_;  // One for each error entry among completions_.
  std::string error_text_;           // Lent to the program until the next error is read.
};

}  // namespace ndverbs::fabric::rxm
