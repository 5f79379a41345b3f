// Receives that any of several queue pairs may use. They finish in no common order, so each has a
// record of its own.
#pragma once

#include <memory>
#include <vector>

#include "core/memory/protection_domain.hpp"
#include "core/queue/queue_group.hpp"
#include "core/queue/reservation.hpp"
#include "core/queue/work_request.hpp"

namespace ndverbs::core {

// Apart from construction and destruction, calls are made with the group's lock held. It must
// outlive its queue pairs. Receives that no message used are dropped with it, as on Linux.
class SharedReceiveQueue {
 public:
  SharedReceiveQueue(QueueGroup& group, const ProtectionDomain& pd, std::size_t depth,
                     std::size_t sge);

  spi::IND2SharedReceiveQueue& nd() const noexcept { return *queue_; }
  std::size_t depth() const noexcept { return depth_; }
  std::size_t sge() const noexcept { return sge_; }

  // Posts a tracked receive. Without tracking, use nd().
  HRESULT receive(void* context, const spi::Sge* sge, ULONG count) noexcept;

  // For queue pairs. All that use one completion queue share one reservation in it.
  std::shared_ptr<Reservation> room_in(CompletionQueue& queue);
  PendingRequest retire(void* request_context) noexcept;

 private:
  struct Record {
    void* context;
    std::uint32_t capacity;
    Record* next_free;
  };

  std::size_t depth_;
  std::size_t sge_;
  std::vector<Record> records_;
  Record* first_free_ = nullptr;
  std::vector<std::weak_ptr<Reservation>> rooms_;
  spi::Ref<spi::IND2SharedReceiveQueue> queue_;
};

}  // namespace ndverbs::core
