#pragma once

#include <cstddef>

namespace ndverbs::core {

class CompletionQueue;
struct NdQueue;

// Room in a completion queue. Made and destroyed with that queue's lock held.
class Reservation {
 public:
  Reservation(CompletionQueue& queue, std::size_t count);
  ~Reservation();
  Reservation(const Reservation&) = delete;
  Reservation& operator=(const Reservation&) = delete;

  CompletionQueue& queue() const noexcept { return queue_; }
  NdQueue& nd_queue() const noexcept { return nd_queue_; }

 private:
  CompletionQueue& queue_;
  NdQueue& nd_queue_;
  std::size_t count_;
};

}  // namespace ndverbs::core
