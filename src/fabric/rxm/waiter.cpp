#include "fabric/rxm/waiter.hpp"

#include "fabric/rxm/endpoint.hpp"

namespace ndverbs::fabric::rxm {

void Waiter::add(Endpoint& endpoint) {
  {
    const ThreadGuard guard(lock_);
    endpoints_.push_back(&endpoint);
  }
  wake();  // Whoever sleeps has not armed the new endpoint.
}

void Waiter::remove(Endpoint& endpoint) noexcept {
  const ThreadGuard guard(lock_);
  std::erase(endpoints_, &endpoint);
}

void Waiter::progress() noexcept {
  {
    const ThreadGuard guard(lock_);
    for (Endpoint* endpoint : endpoints_) endpoint->progress();
  }
  lock_.yield_to_waiters();
}

bool Waiter::arm(core::DirectWait* direct) noexcept {
  is_armed_.store(true);
  const ThreadGuard guard(lock_);
  // A thread can sleep directly on only one endpoint's queue.
  if (endpoints_.size() != 1) direct = nullptr;
  return std::ranges::all_of(endpoints_, [&](Endpoint* endpoint) { return endpoint->arm(direct); });
}

bool Waiter::prepare_to_sleep() noexcept {
  wait_.clear();
  progress();
  return arm();
}

int Waiter::control(int command, void* argument) {
  const int result = wait_.control(command, argument);
  // Nothing is armed before the first fi_trywait, so a program that waits at once is woken to poll.
  if (command == FI_GETWAIT && result == 0 && !arm()) wake();
  return result;
}

}  // namespace ndverbs::fabric::rxm
