#pragma once

#include <cstddef>
#include <memory>
#include <optional>

namespace ndverbs::core {

class CompletionQueue;
struct CompletionPart;

// Room in a completion queue. Made and destroyed with the domain's lock held.
class Reservation {
 public:
  Reservation(CompletionQueue& queue, std::size_t count);
  ~Reservation();
  Reservation(const Reservation&) = delete;
  Reservation& operator=(const Reservation&) = delete;

  CompletionQueue& queue() const noexcept { return queue_; }
  CompletionPart& part() const noexcept { return part_; }
  // Has the room stay taken after this has gone, until `user` expires.
  void extend(const std::weak_ptr<const void>& user) noexcept { user_ = user; }

 private:
  CompletionQueue& queue_;
  CompletionPart& part_;
  std::size_t count_;
  std::optional<std::weak_ptr<const void>> user_;
};

}  // namespace ndverbs::core
