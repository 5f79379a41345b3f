#pragma once

#include <cstdlib>
#include <vector>

#include "cost/null/hook.hpp"
#include "cost/null/object.hpp"

namespace ndverbs::null {

// The caller must serialise posts and polls. The alignment keeps two queues out of one cache line.
class alignas(128) CompletionQueue final : public Waiting<spi::IND2CompletionQueue> {
 public:
  CompletionQueue(File file, ULONG depth) : Waiting(std::move(file)), results_(depth) {}

  HRESULT GetNotifyAffinity(USHORT*, KAFFINITY*) noexcept override { return spi::kNotSupported; }
  HRESULT Resize(ULONG) noexcept override { return spi::kNotSupported; }
  HRESULT Notify(ULONG, OVERLAPPED* request) noexcept override { return keep(request); }

  ULONG GetResults(spi::Result* results, ULONG capacity) noexcept override {
    ULONG count = 0;
    while (count < capacity && taken_ < added_)
      results[count++] = results_[taken_++ % results_.size()];
    return count;
  }

  HRESULT add(const spi::Result& result) noexcept {
    if (added_ - taken_ == results_.size()) std::abort();  // A card would lose the queue.
    results_[added_++ % results_.size()] = result;
    finish(spi::kSuccess);
    return spi::kSuccess;
  }

 private:
  std::vector<spi::Result> results_;
  std::size_t added_ = 0;
  std::size_t taken_ = 0;
};

class QueuePair final : public Object<spi::IND2QueuePair> {
 public:
  QueuePair(spi::IUnknown* receives, spi::IUnknown* transmits, void* context)
      : receives_(static_cast<CompletionQueue*>(receives)),
        transmits_(static_cast<CompletionQueue*>(transmits)),
        context_(context) {}

  HRESULT Flush() noexcept override { return spi::kSuccess; }
  HRESULT Receive(void* request, const spi::Sge* sge, ULONG count) noexcept override {
    return receives_->add({spi::kSuccess, count != 0 ? sge->length : 0, context_, request,
                           spi::RequestType::kReceive});
  }
  HRESULT Send(void* request, const spi::Sge* sge, ULONG count, ULONG flags) noexcept override {
    if (count == 1 && sge->length == kHookLength) (*static_cast<Hook*>(request))();
    return transmit(request, flags, spi::RequestType::kSend);
  }
  HRESULT Read(void* request, const spi::Sge*, ULONG, UINT64, UINT32,
               ULONG flags) noexcept override {
    return transmit(request, flags, spi::RequestType::kRead);
  }
  HRESULT Write(void* request, const spi::Sge*, ULONG, UINT64, UINT32,
                ULONG flags) noexcept override {
    return transmit(request, flags, spi::RequestType::kWrite);
  }
  HRESULT Bind(void*, spi::IUnknown*, spi::IUnknown*, const void*, SIZE_T,
               ULONG) noexcept override {
    return spi::kNotSupported;
  }
  HRESULT Invalidate(void*, spi::IUnknown*, ULONG) noexcept override { return spi::kNotSupported; }

 private:
  HRESULT transmit(void* request, ULONG flags, spi::RequestType type) noexcept {
    if ((flags & spi::kOpSilentSuccess) != 0) return spi::kSuccess;
    return transmits_->add({spi::kSuccess, 0, context_, request, type});
  }

  CompletionQueue* receives_;
  CompletionQueue* transmits_;
  void* context_;
};

class MemoryRegion final : public Waiting<spi::IND2MemoryRegion> {
 public:
  using Waiting::Waiting;

  HRESULT Register(const void*, SIZE_T, ULONG, OVERLAPPED*) noexcept override {
    return spi::kSuccess;
  }
  HRESULT Deregister(OVERLAPPED*) noexcept override { return spi::kSuccess; }
  UINT32 GetLocalToken() noexcept override { return 1; }
  UINT32 GetRemoteToken() noexcept override { return 1; }
};

}  // namespace ndverbs::null
