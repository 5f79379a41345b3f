#pragma once

#include <optional>

#include "soft/nd/child.hpp"

namespace ndverbs::soft {

class SharedReceiveQueue final : public OverlappedChild<spi::IND2SharedReceiveQueue> {
 public:
  SharedReceiveQueue(Adapter& adapter, File file, ReceiveQueueSize size, ULONG threshold,
                     Affinity affinity);
  ~SharedReceiveQueue() override;

  ReceiveQueue& receives() { return *receives_; }

  HRESULT CancelOverlappedRequests() noexcept override;
  HRESULT GetNotifyAffinity(USHORT* group, KAFFINITY* mask) noexcept override {
    return affinity_.report(group, mask);
  }
  HRESULT Modify(ULONG depth, ULONG threshold) noexcept override;
  HRESULT Notify(OVERLAPPED* overlapped) noexcept override;
  HRESULT Receive(void* context, const spi::Sge* sges, ULONG count) noexcept override;

 private:
  void set_threshold(ULONG threshold);

  Affinity affinity_;
  std::optional<ReceiveQueue> receives_;
  PendingRequests notifications_{file()};
};

}  // namespace ndverbs::soft
