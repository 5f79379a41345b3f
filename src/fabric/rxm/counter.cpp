#include "fabric/rxm/counter.hpp"

namespace ndverbs::fabric::rxm {

Counter::Counter(Domain& domain, const fi_cntr_attr& attributes, void* context)
    : fid_cntr{}, domain_(domain), waiter_(domain.is_thread_safe(), attributes.wait_obj) {
  static constinit fi_ops base_ops = object_ops<Counter>(kUnsupported, Call<&Counter::control>{});
  static constinit fi_ops_cntr table{
      .size = sizeof(fi_ops_cntr),
      .read = [](fid_cntr* own) { return object_of<Counter>(own).read<&Counter::successes_>(); },
      .readerr = [](fid_cntr* own) { return object_of<Counter>(own).read<&Counter::errors_>(); },
      .add = Call<&Counter::add<&Counter::successes_>>{},
      .set = Call<&Counter::set<&Counter::successes_>>{},
      .wait = Call<&Counter::wait>{},
      .adderr = Call<&Counter::add<&Counter::errors_>>{},
      .seterr = Call<&Counter::set<&Counter::errors_>>{}};
  fid = {FI_CLASS_CNTR, context, &base_ops};
  ops = &table;
  if (attributes.events != FI_CNTR_EVENTS_COMP || attributes.flags != 0)
    fail(FI_EINVAL, "a counter counts FI_CNTR_EVENTS_COMP, and takes no flags");
}

void Counter::count(bool has_failed) noexcept {
  ++(has_failed ? errors_ : successes_);
  waiter_.wake_if_armed();
}

template <Counter::Count Counter::* Which>
std::uint64_t Counter::read() noexcept {
  if (!core::leaves_objects_alone()) waiter_.progress();
  return (this->*Which).load();
}

template <Counter::Count Counter::* Which>
void Counter::add(std::uint64_t value) noexcept {
  this->*Which += value;
  waiter_.wake_if_armed();
}

template <Counter::Count Counter::* Which>
void Counter::set(std::uint64_t value) noexcept {
  this->*Which = value;
  waiter_.wake_if_armed();
}

int Counter::wait(std::uint64_t threshold, int timeout) noexcept {
  const std::uint64_t errors = errors_.load();
  const int result =
      waiter_.wait_until([&] { return successes_.load() >= threshold || errors_.load() != errors; },
                         os::deadline_after(timeout));
  if (successes_.load() >= threshold) return 0;
  if (result == 0) return -FI_EAVAIL;
  return result == -FI_EAGAIN ? -FI_ETIMEDOUT : result;
}

// The program may sleep only if nothing has been counted since it last asked.
int Counter::try_wait() noexcept {
  const bool is_idle = waiter_.prepare_to_sleep();
  const std::uint64_t total = successes_.load() + errors_.load();
  return seen_by_try_wait_.exchange(total) == total && is_idle ? 0 : -FI_EAGAIN;
}

}  // namespace ndverbs::fabric::rxm
