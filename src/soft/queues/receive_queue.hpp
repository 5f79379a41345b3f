#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <span>

#include "base/intrusive_list.hpp"
#include "soft/limits.hpp"
#include "soft/queues/completion_ring.hpp"
#include "soft/queues/key_table.hpp"

namespace ndverbs::soft {

// A receive that a message has taken from its queue.
struct ClaimedReceive {
  void* context = nullptr;
  SlotCount* slots = nullptr;
  std::uint32_t length = 0;
  std::uint32_t buffer_count = 0;
  std::array<spi::Sge, kMaxSges> buffers{};
};

struct ReceiveQueueSize {
  std::uint32_t depth = 0;
  std::uint32_t sges = 0;
};

// Posted receives, of one queue pair or shared by many.
class ReceiveQueue {
 public:
  // A connection that has an unexpected message.
  class Waiter {
   public:
    Waiter(const Waiter&) = delete;
    Waiter& operator=(const Waiter&) = delete;

    // Called once for each wait(), in order, when a receive can be claimed.
    virtual void on_receive_posted() = 0;
    void stop_waiting() { node_.unlink(); }

   protected:
    Waiter() = default;
    ~Waiter() = default;

   private:
    friend ReceiveQueue;
    base::IntrusiveList<Waiter>::Node node_{*this};
  };

  explicit ReceiveQueue(const ReceiveQueueSize& size);
  ReceiveQueue(const ReceiveQueue&) = delete;
  ReceiveQueue& operator=(const ReceiveQueue&) = delete;
  ~ReceiveQueue();

  HRESULT post(void* context, std::span<const spi::Sge> buffers);
  [[nodiscard]] bool empty() const { return receives_.empty(); }
  [[nodiscard]] std::uint32_t size() const { return receives_.size(); }
  [[nodiscard]] std::uint64_t total_posted() const { return total_posted_; }
  // The protection domain that the receives' buffers are registered in.
  [[nodiscard]] ProtectionDomain protection_domain() const { return protection_domain_; }
  void set_protection_domain(ProtectionDomain domain) { protection_domain_ = domain; }
  // Takes the oldest receive. The queue must not be empty.
  void claim(ClaimedReceive& into);

  [[nodiscard]] bool has_waiters() const { return !waiters_.empty(); }
  // A waiter that is waiting already keeps its place.
  void wait(Waiter& waiter) {
    if (!waiter.node_.is_linked()) waiters_.push_back(waiter.node_);
  }

  // `depth` is at least size().
  void resize(std::uint32_t depth) { receives_.resize(depth); }
  // Calls `on_low` after each claim that leaves fewer receives than `threshold`.
  void watch_level(std::uint32_t threshold, std::function<void()> on_low);
  [[nodiscard]] bool is_low() const { return size() < threshold_; }

 private:
  // A receive's buffer list follows this record in memory.
  struct Posted {
    void* context;
    std::uint32_t length;
    std::uint32_t buffer_count;
  };

  SlotRing<Posted> receives_;
  SlotCount::Owner slots_ = SlotCount::create();
  std::uint32_t max_sges_;
  std::uint32_t threshold_ = 0;
  std::uint64_t total_posted_ = 0;
  ProtectionDomain protection_domain_ = 0;
  std::function<void()> on_low_;
  base::IntrusiveList<Waiter> waiters_;
};

}  // namespace ndverbs::soft
