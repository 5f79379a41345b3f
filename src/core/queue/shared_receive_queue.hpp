// Receives that any of several queue pairs may use. They finish in no common order, so each has a
// record of its own.
#pragma once

#include <map>
#include <memory>
#include <vector>

#include "core/memory/protection_domain.hpp"
#include "core/queue/queue_group.hpp"
#include "core/queue/reservation.hpp"
#include "core/queue/work_request.hpp"

namespace ndverbs::core {

// Thread-safe. It must outlive its queue pairs. Receives that no message used are dropped with it,
// as on Linux.
class SharedReceiveQueue {
 public:
  SharedReceiveQueue(QueueGroup& group, const ProtectionDomain& pd, std::size_t depth,
                     std::size_t sge);

  spi::IND2SharedReceiveQueue& nd() const noexcept { return *queue_; }
  std::size_t depth() const noexcept { return depth_; }
  std::size_t sge() const noexcept { return sge_; }

  // As on Linux's cards, a tracked receive keeps its place until its completion is polled.
  HRESULT receive(void* context, const spi::Sge* sge, ULONG count) noexcept;

  // These two are for queue pairs, which hold their completion queue's lock. All that use one
  // completion queue share one reservation in it.
  std::shared_ptr<Reservation> room_in(CompletionQueue& queue);
  PendingRequest retire(void* request_context) noexcept;

 private:
  struct Record {
    void* context;
    std::uint32_t capacity;
    Record* next_free;
  };

  os::Mutex mutex_;
  std::size_t depth_;
  std::size_t sge_;
  std::vector<Record> records_;
  Record* first_free_ = nullptr;
  std::map<const CompletionQueue*, std::weak_ptr<Reservation>> rooms_;
  spi::Ref<spi::IND2SharedReceiveQueue> queue_;
};

}  // namespace ndverbs::core
