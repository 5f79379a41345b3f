// One NetworkDirect connection. Any failure throws, naming the call and its status.
#pragma once

#include <memory>
#include <vector>

#include "spi/nd.hpp"  // The same binary interface as Microsoft's ndspi.h.

namespace nd = ndverbs::spi;

void check(HRESULT status, const char* call);

struct HandleCloser {
  void operator()(HANDLE handle) const { CloseHandle(handle); }
};
using Handle = std::unique_ptr<void, HandleCloser>;

// An OVERLAPPED with its event. It must outlive the request that it is given to.
struct Request : OVERLAPPED {
  Request() : OVERLAPPED{} { hEvent = event.get(); }
  // Waits for a call that returned `status`, unless it finished at once.
  HRESULT finish(nd::IND2Overlapped& object, HRESULT status) {
    return status == nd::kPending ? object.GetOverlappedResult(this, TRUE) : status;
  }
  Handle event{CreateEventW(nullptr, TRUE, FALSE, nullptr)};
};

class Link {
 public:
  // Opens the provider's adapter that has the local address.
  Link(nd::IND2Provider& provider, const SOCKADDR_STORAGE& local);
  Link(const Link&) = delete;
  Link& operator=(const Link&) = delete;
  ~Link();

  // The memory stays registered until the link ends, and must last as long.
  nd::IND2MemoryRegion& register_memory(void* bytes, size_t size, ULONG flags);
  nd::IND2QueuePair& queue_pair() { return *queue_pair_; }

  void connect(const SOCKADDR_STORAGE& server);
  void accept_one();

  // Waits for a request of this type to complete. False if the peer hangs up first.
  bool wait_for(nd::RequestType type);

 private:
  void watch_for_hang_up();

  SOCKADDR_STORAGE local_;
  nd::Ref<nd::IND2Adapter> adapter_;
  Handle file_;
  nd::Ref<nd::IND2CompletionQueue> completions_;
  std::vector<nd::Ref<nd::IND2MemoryRegion>> regions_;
  nd::Ref<nd::IND2QueuePair> queue_pair_;
  nd::Ref<nd::IND2Connector> connector_;
  Request hang_up_;
  HRESULT hang_up_status_ = nd::kSuccess;
};
