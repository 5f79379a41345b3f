#include "os/completion_port.hpp"

#include "os/linux/file_object.hpp"
#include "os/mutex.hpp"

namespace ndverbs::os {
namespace {

// Requests are chained through their Pointer, so that posting cannot fail.
class RequestQueue final : public PortObject {
 public:
  void post(OVERLAPPED* request) noexcept override {
    const Guard guard(mutex_);
    request->Pointer = nullptr;
    if (first_ == nullptr) {
      first_ = request;
    } else {
      last_->Pointer = request;
    }
    last_ = request;
    posted_.notify_all();
  }

  OVERLAPPED* take(Deadline deadline) noexcept {
    Lock lock(mutex_);
    if (!posted_.wait_for(lock, [this] { return first_ != nullptr; }, deadline)) return nullptr;
    OVERLAPPED* request = first_;
    first_ = static_cast<OVERLAPPED*>(request->Pointer);
    return request;
  }

 private:
  Mutex mutex_;
  Condition posted_;
  OVERLAPPED* first_ = nullptr;
  OVERLAPPED* last_ = nullptr;
};

}  // namespace

void CloseFile::operator()(HANDLE file) const noexcept { static_cast<FileObject*>(file)->close(); }

CompletionPort::CompletionPort() : port_(new RequestQueue) {}

CompletionPort::~CompletionPort() { delete static_cast<RequestQueue*>(port_); }

void CompletionPort::attach(HANDLE file) {
  static_cast<FileObject*>(file)->attach(static_cast<RequestQueue*>(port_));
}

void CompletionPort::post(OVERLAPPED* request) noexcept {
  static_cast<RequestQueue*>(port_)->post(request);
}

OVERLAPPED* CompletionPort::wait(Deadline deadline) noexcept {
  return static_cast<RequestQueue*>(port_)->take(deadline);
}

AwaitedRequest::AwaitedRequest() { overlapped_.hEvent = reinterpret_cast<HANDLE>(1); }

AwaitedRequest::~AwaitedRequest() = default;

}  // namespace ndverbs::os
