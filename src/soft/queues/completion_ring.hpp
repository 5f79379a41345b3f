#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>

#include "soft/queues/receive_info.hpp"
#include "soft/queues/slot_ring.hpp"
#include "spi/verbs_queue_pair.hpp"

namespace ndverbs::soft {

// How many slots of a work queue are taken. As on a card, a request keeps its slot until its
// completion is collected, so a completion queue as deep as its work queues cannot overflow.
// Completions can outlive their work queue, so the last user frees the count.
class SlotCount {
 public:
  struct Abandon {
    // NOLINTNEXTLINE(clang-analyzer-cplusplus.NewDelete): the owner is itself one of the users.
    void operator()(SlotCount* count) const { count->give_back(); }
  };
  using Owner = std::unique_ptr<SlotCount, Abandon>;

  static Owner create() { return Owner(new SlotCount); }

  [[nodiscard]] std::uint32_t taken() const { return users_ - 1; }
  void take() { ++users_; }
  void give_back() {
    if (--users_ == 0) {
      delete this;
    }
  }

 private:
  std::uint32_t users_ = 1;
};

// The source_qpn of any completion but a datagram's.
inline constexpr std::uint32_t kNoSource = UINT32_MAX;

struct Completion {
  HRESULT status = spi::kSuccess;
  std::uint32_t bytes = 0;
  void* queue_pair_context = nullptr;
  void* request_context = nullptr;
  spi::RequestType type = spi::RequestType::kReceive;
  ReceiveInfo::Kind receive_kind = ReceiveInfo::Kind::kMessage;
  spi::AtomicKind atomic = spi::AtomicKind::kNone;
  std::uint32_t immediate = 0;
  std::uint32_t source_qpn = kNoSource;
  SlotCount* slots = nullptr;
};

// The entries of a completion queue, and the rule for when they wake a waiting client.
class CompletionRing {
 public:
  // The levels are ordered: whatever wakes one level also wakes the later ones.
  enum class Wake : std::uint8_t { kNothing, kOverflow, kSolicited, kAny };

  class Observer {
   public:
    virtual void on_wake() = 0;
    virtual void on_overflow() = 0;

   protected:
    ~Observer() = default;
  };

  CompletionRing(std::uint32_t depth, Observer& observer) : entries_(depth), observer_(observer) {}
  CompletionRing(const CompletionRing&) = delete;
  CompletionRing& operator=(const CompletionRing&) = delete;
  ~CompletionRing() {
    take(entries_.size(), [](std::uint32_t, const Completion&) {});
  }

  [[nodiscard]] bool empty() const { return entries_.empty(); }
  [[nodiscard]] std::uint32_t size() const { return entries_.size(); }
  [[nodiscard]] bool overflowed() const { return overflowed_; }
  void resize(std::uint32_t depth) { entries_.resize(depth); }

  void push(const Completion& completion, bool solicited = false) {
    if (entries_.full() || overflowed_) [[unlikely]] {
      completion.slots->give_back();
      if (!std::exchange(overflowed_, true)) {
        observer_.on_overflow();
      }
      return;
    }
    entries_.push(completion);
    ++pushed_;
    if (solicited || completion.status != spi::kSuccess) {
      last_urgent_ = pushed_;
    }
    if (armed_ != Wake::kNothing && announce()) {
      observer_.on_wake();
    }
  }

  // Hands up to `max` entries, each with its index, to `deliver`.
  template <class Deliver>
  std::uint32_t take(std::uint32_t max, Deliver deliver) {
    const std::uint32_t count = std::min(max, entries_.size());
    for (std::uint32_t index = 0; index < count; ++index) {
      deliver(index, entries_[0]);
      entries_[0].slots->give_back();
      entries_.pop();
    }
    return count;
  }

  // Returns true, and leaves the ring unarmed, if it holds an entry that has not yet woken anybody.
  bool arm(Wake wake) {
    armed_ = std::max(armed_, wake);
    return announce();
  }
  void disarm() { armed_ = Wake::kNothing; }

 private:
  bool announce() {
    const std::uint64_t known = std::max(announced_, pushed_ - entries_.size());
    if (armed_ < Wake::kSolicited || (armed_ == Wake::kAny ? pushed_ : last_urgent_) <= known) {
      return false;
    }
    announced_ = pushed_;
    disarm();
    return true;
  }

  SlotRing<Completion> entries_;
  Observer& observer_;
  // Entries are numbered from one.
  std::uint64_t pushed_ = 0;
  std::uint64_t announced_ = 0;
  std::uint64_t last_urgent_ = 0;
  Wake armed_ = Wake::kNothing;
  bool overflowed_ = false;
};

}  // namespace ndverbs::soft
