#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "soft/queues/adapter_state.hpp"
#include "soft/queues/completion_ring.hpp"

namespace ndverbs::soft {

// A request of the initiator queue. Its buffer list, or its inline data, follows it in memory.
struct SendRequest {
  void* context = nullptr;
  spi::RequestType type = spi::RequestType::kSend;
  ULONG flags = 0;
  std::uint64_t remote_address = 0;
  std::uint32_t remote_key = 0;
  std::optional<std::uint32_t> immediate;
  // Any other status is why the request fails, which ends the connection when its turn comes.
  HRESULT status = spi::kSuccess;
  std::uint32_t length = 0;
  std::uint32_t buffer_count = 0;
  bool has_bad_buffer = false;
  bool awaits_tcp_ack = false;  // A zero-length Read that iWARP leaves off the wire.
  spi::Atomic atomic;           // It has a kind if this Read is an atomic.

  [[nodiscard]] bool has(ULONG flag) const { return (flags & flag) != 0; }
  void fail_for_bad_buffer() {
    status = spi::kAccessViolation;
    has_bad_buffer = true;
  }
  // Bind and Invalidate act when posted. They are queued only to complete in order.
  [[nodiscard]] bool is_local() const {
    return type == spi::RequestType::kBind || type == spi::RequestType::kInvalidate;
  }
};

struct SendQueueSize {
  std::uint32_t depth = 0;
  std::uint32_t sges = 0;
  std::uint32_t inline_bytes = 0;
};

class SendQueue {
 public:
  SendQueue(const SendQueueSize& size, AdapterState& adapter_state, const DomainKeys& keys,
            CompletionRing& completions, void* queue_pair_context);
  SendQueue(const SendQueue&) = delete;
  SendQueue& operator=(const SendQueue&) = delete;
  ~SendQueue();

  void set_context(void* context) { queue_pair_context_ = context; }

  [[nodiscard]] bool full() const { return slots_->taken() >= requests_.capacity(); }
  [[nodiscard]] std::uint32_t room() const { return requests_.capacity() - slots_->taken(); }
  HRESULT post(const SendRequest& request, std::span<const spi::Sge> buffers);

  // Unfinished requests, counted from the oldest.
  [[nodiscard]] std::uint32_t size() const { return requests_.size(); }
  SendRequest& operator[](std::uint32_t position) const { return requests_[position]; }

  // A request's own memory from `offset`, as far as it is contiguous. If that memory is not
  // registered, marks the request as failed and gives nothing.
  Bytes locate(SendRequest& request, std::uint32_t offset) const;
  // These copy from and to that memory. On a failure they mark the request as failed.
  bool read(SendRequest& request, std::uint32_t offset, Bytes to) const;
  bool write(SendRequest& request, std::uint32_t offset, ConstBytes from) const;

  void complete_oldest();
  // Each request ends with its own failure if it has one, and is otherwise cancelled.
  void flush();

 private:
  template <class Use>
  bool for_each_piece(SendRequest& request, std::uint32_t offset, std::size_t size, Use use) const;
  void finish_oldest(HRESULT status);

  SlotRing<SendRequest> requests_;
  SlotCount::Owner slots_ = SlotCount::create();
  SendQueueSize limits_;
  AdapterState& adapter_state_;
  const DomainKeys& keys_;
  CompletionRing& completions_;
  void* queue_pair_context_;
};

// The sum cannot wrap, since it has twice the bits of its terms.
inline std::uint64_t total_length(std::span<const spi::Sge> buffers) {
  std::uint64_t total = 0;
  for (const spi::Sge& buffer : buffers) {
    total += buffer.length;
  }
  return total;
}

}  // namespace ndverbs::soft
