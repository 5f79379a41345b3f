// ndnull is an ND provider that does nothing: every request succeeds at once, with no peer and no
// data. What remains is the cost of the code above it. These are the bases of its objects.
#pragma once

#include <atomic>

#include "os/overlapped_file.hpp"
#include "spi/nd.hpp"

namespace ndverbs::null {

template <class Interface>
class Object : public Interface {
 public:
  HRESULT QueryInterface(const GUID& iid, void** object) noexcept override {
    if (iid != Interface::kIid) return spi::kNoInterface;
    AddRef();
    *object = static_cast<Interface*>(this);
    return spi::kSuccess;
  }
  ULONG AddRef() noexcept final { return ++references_; }
  ULONG Release() noexcept final {
    const ULONG left = --references_;
    if (left == 0) delete this;
    return left;
  }

 protected:
  virtual ~Object() = default;

 private:
  std::atomic<ULONG> references_{1};
};

using File = std::shared_ptr<os::OverlappedFile>;

// An object that can keep one request waiting.
template <class Interface>
class Waiting : public Object<Interface> {
 public:
  explicit Waiting(File file) : file_(std::move(file)) {}

  HRESULT CancelOverlappedRequests() noexcept final {
    finish(spi::kCanceled);
    return spi::kSuccess;
  }
  HRESULT GetOverlappedResult(OVERLAPPED* request, BOOL wait) noexcept final {
    return os::request_status(request, wait != 0);
  }

 protected:
  HRESULT keep(OVERLAPPED* request) noexcept {
    os::begin_request(request);
    waiting_ = request;
    return spi::kPending;
  }
  void finish(HRESULT status) noexcept {
    if (OVERLAPPED* request = waiting_.exchange(nullptr)) file_->finish(request, status);
  }

 private:
  File file_;
  std::atomic<OVERLAPPED*> waiting_{nullptr};
};

}  // namespace ndverbs::null
