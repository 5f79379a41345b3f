// The queue pair and memory of an established connection, with a client that the input steers.
#pragma once

#include <sys/mman.h>

#include <deque>

#include "soft/queues/work_queues.hpp"
#include "target.hpp"

namespace ndverbs::fuzz {

// The memory lies at a fixed address and the keys are 1, 2 and 3, so that an input can name them.
// The three regions are open to the peer, readable by the peer, and for the client's requests.
class Victim : private soft::CompletionRing::Observer, private soft::QueueDriver {
 public:
  static constexpr std::uintptr_t kAddress = 0x10000000;
  static constexpr std::uint32_t kRegionBytes = 0x10000;
  static constexpr std::uint32_t kSpacing = 2 * kRegionBytes;
  static constexpr unsigned kActions = 6;

  explicit Victim(bool small_unexpected_limit) {
    if (small_unexpected_limit) adapter_state_.unexpected_limit = 300;
    constexpr soft::Rights kRights[] = {
        soft::kRemoteRead | soft::kRemoteWrite | soft::kRemoteAtomic, soft::kRemoteRead,
        soft::kLocalRead | soft::kLocalWrite};
    for (std::uint32_t key = 1; key <= 3; ++key) {
      adapter_state_.keys.add(region(key), kRegionBytes, kRights[key - 1]);
      protect(key, key == 2 ? PROT_READ : PROT_READ | PROT_WRITE);
    }
    queues.open(*this);
  }
  Victim(const Victim&) = delete;
  Victim& operator=(const Victim&) = delete;

  ~Victim() {
    queues.close(false);
    collect();
    check(posted_[0].empty() && posted_[1].empty(), "every request ends");
  }

  void act(unsigned action, Input& input) {
    using enum spi::RequestType;
    if (action == 0) {
      const std::uint32_t key = 1 + input.number() % 3;
      if (adapter_state_.keys.check(key, 0, 0, 0) != soft::Access::kUnknownKey)
        adapter_state_.keys.remove(key);
      protect(key, PROT_NONE);
    } else if (action == 1) {
      collect();
    } else {
      constexpr spi::RequestType kTypes[] = {kReceive, kSend, kWrite, kRead};
      const auto length = input.number<std::uint16_t>();
      post(kTypes[action - 2], length, input.number() & (spi::kOpReadFence | spi::kOpSolicitEvent));
    }
  }

  void post_atomic(spi::AtomicKind kind) { post(spi::RequestType::kRead, 8, 0, {kind}); }

  bool aborted() const { return aborted_; }

 private:
  // What lies between the regions, and a region whose key has gone, faults when it is touched.
  static std::byte* region(std::uint32_t key) {
    static void* const memory = mmap(reinterpret_cast<void*>(kAddress), 4 * kSpacing, PROT_NONE,
                                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
    check(memory != MAP_FAILED, "the fixed address is free");
    return static_cast<std::byte*>(memory) + key * kSpacing;
  }

  static void protect(std::uint32_t key, int access) {
    static int current[4]{};
    if (std::exchange(current[key], access) != access) mprotect(region(key), kRegionBytes, access);
  }

  // The buffers end where their region does.
  void post(spi::RequestType type, std::uint32_t length, ULONG flags, spi::Atomic atomic = {}) {
    std::byte* const start = region(3) + kRegionBytes - length;
    const spi::Sge buffers[] = {{start, length / 3, 3},
                                {start + length / 3, length - length / 3, 3}};
    const bool is_receive = type == spi::RequestType::kReceive;
    void* const context = reinterpret_cast<void*>(++serial_);
    soft::SendRequest request{context, type, flags, kAddress + kSpacing, 1};
    request.atomic = atomic;
    const HRESULT status =
        is_receive ? queues.post_receive(context, buffers) : queues.post_send(request, buffers);
    if (status == spi::kSuccess) posted_[is_receive ? 1 : 0].emplace_back(context, length);
  }

  void collect() {
    completions_.take(UINT32_MAX, [this](std::uint32_t, const soft::Completion& done) {
      auto& posted = posted_[done.type == spi::RequestType::kReceive ? 1 : 0];
      check(!posted.empty() && posted.front().first == done.request_context,
            "requests end once and in order");
      check(done.receive_kind == soft::ReceiveInfo::Kind::kWriteWithImmediate ||
                done.bytes <= posted.front().second,
            "a message fits its receive");
      posted.pop_front();
    });
  }

  void on_wake() override {}
  void on_overflow() override { check(false, "the completion queue has room"); }
  void transmit() override {}
  void resume_receiving() override {}
  void abort(HRESULT /*cause*/) override { aborted_ = true; }

  soft::AdapterState adapter_state_{soft::KeyTable([key = 0U]() mutable { return ++key; })};
  soft::CompletionRing completions_{32, *this};
  soft::ReceiveQueue receives_{{16, 2}};
  std::deque<std::pair<void*, std::uint32_t>> posted_[2];
  std::uintptr_t serial_ = 0;
  bool aborted_ = false;

 public:
  soft::WorkQueues queues{
      {adapter_state_, {16, 2, 0}, completions_, receives_, false, completions_, nullptr}};
};

// For a seed: the client posts one of each kind of request.
inline void append_client_requests(Data& seed) {
  for (unsigned action = 2; action < Victim::kActions; ++action) append(seed, {action, 1, 44, 0});
}

}  // namespace ndverbs::fuzz
