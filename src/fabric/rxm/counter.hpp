#pragma once

#include "fabric/domain.hpp"
#include "fabric/rxm/waiter.hpp"

namespace ndverbs::fabric::rxm {

class Counter final : public fid_cntr, public UseCounted {
 public:
  using Handle = fid_cntr;

  Counter(Domain& domain, const fi_cntr_attr& attributes, void* context);

  const Domain& domain() const noexcept { return *domain_; }
  Waiter& waiter() noexcept { return waiter_; }

  NDVERBS_OUTLINE void count(bool has_failed) noexcept;
  // Returns 0 if the program may sleep on the wait object.
  int try_wait() noexcept;

 private:
  using Count = std::atomic<std::uint64_t>;

  template <Count Counter::* Which>
  std::uint64_t read() noexcept;
  template <Count Counter::* Which>
  void add(std::uint64_t value) noexcept;
  template <Count Counter::* Which>
  void set(std::uint64_t value) noexcept;
  int wait(std::uint64_t threshold, int timeout) noexcept;
  int control(int command, void* argument) { return waiter_.control(command, argument); }

  UseRef<Domain> domain_;
  Waiter waiter_;
  Count successes_{0};
  Count errors_{0};
  Count seen_by_try_wait_{0};
};

}  // namespace ndverbs::fabric::rxm
