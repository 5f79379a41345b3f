#pragma once

#include <optional>

#include "soft/nd/completion_queue.hpp"
#include "soft/nd/shared_receive_queue.hpp"
#include "spi/queue_pair_number.hpp"

namespace ndverbs::soft {

class QueuePair final : public Child<spi::IND2ManaQueuePair>,
                        private spi::IQueuePairNumber,
                        private spi::IVerbsQueuePair {
 public:
  struct Parts {
    Ref<CompletionQueue> receive_results;
    Ref<CompletionQueue> send_results;
    Ref<SharedReceiveQueue> shared_receives;
  };

  QueuePair(Adapter& adapter, Parts parts, void* context, const SendQueueSize& send_size,
            const ReceiveQueueSize& receive_size);
  ~QueuePair() override;

  WorkQueues& queues() { return *queues_; }
  TransportQueuePair* transport_side() { return transport_side_.get(); }

  HRESULT QueryInterface(const GUID& iid, void** object) noexcept override;
  ULONG AddRef() noexcept override { return Object::AddRef(); }
  ULONG Release() noexcept override { return Object::Release(); }

  HRESULT Flush() noexcept override;
  HRESULT Send(void* context, const spi::Sge* sges, ULONG count, ULONG flags) noexcept override;
  HRESULT Receive(void* context, const spi::Sge* sges, ULONG count) noexcept override;
  HRESULT Bind(void* context, spi::IUnknown* region, spi::IUnknown* window, const void* buffer,
               SIZE_T length, ULONG flags) noexcept override;
  HRESULT Invalidate(void* context, spi::IUnknown* window, ULONG flags) noexcept override;
  HRESULT Read(void* context, const spi::Sge* sges, ULONG count, UINT64 address, UINT32 token,
               ULONG flags) noexcept override;
  HRESULT Write(void* context, const spi::Sge* sges, ULONG count, UINT64 address, UINT32 token,
                ULONG flags) noexcept override;

  HRESULT SendWithImmediate(void* context, const spi::Sge* sges, ULONG count, ULONG flags,
                            UINT32 immediate) noexcept override;
  HRESULT WriteWithImmediate(void* context, const spi::Sge* sges, ULONG count, UINT64 address,
                             UINT32 token, ULONG flags, UINT32 immediate) noexcept override;

 private:
  UINT32 GetNumber() noexcept override { return transport_side_->number(); }
  void SetContext(void* context) noexcept override;

  // In verbs_queue_pair.cpp.
  HRESULT StartReceiving(spi::Service service,
                         const spi::ReceiveAttributes& attributes) noexcept override;
  HRESULT StartSending(const spi::SendAttributes& attributes) noexcept override;
  void Reset() noexcept override;
  HRESULT SetAccess(const spi::AccessAttributes& attributes) noexcept override;
  HRESULT OpenAddress(const os::SocketAddress& local) noexcept override;
  bool HasEnded() noexcept override;
  UINT32 SendQueueRoom() noexcept override;
  HRESULT PostAtomic(void* context, const spi::Sge* sges, ULONG count, UINT64 address, UINT32 token,
                     ULONG flags, const spi::Atomic& atomic) noexcept override;
  HRESULT PostDatagram(void* context, const spi::Sge* sges, ULONG count, ULONG flags,
                       std::optional<UINT32> immediate,
                       const spi::DatagramTarget& target) noexcept override;
  template <class Action>
  HRESULT by_hand(Action action) noexcept;

  HRESULT post(const SendRequest& request, const spi::Sge* sges, ULONG count);
  bool can_act_now();
  void dismantle();

  Parts parts_;
  std::optional<ReceiveQueue> own_receives_;
  std::optional<WorkQueues> queues_;
  std::unique_ptr<TransportQueuePair> transport_side_;
};

}  // namespace ndverbs::soft
