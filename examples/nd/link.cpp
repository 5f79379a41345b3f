#include "link.hpp"

#include <array>
#include <cstdio>
#include <stdexcept>

namespace {

// Never 0: Linux gives its queue pair remote read access only if we say that we may read.
constexpr ULONG kReadLimit = 1;
constexpr ULONG kQueueDepth = 8;

// Calls one of ND's Create methods, whose first argument is an interface id and last the result.
template <class Interface, class Create>
nd::Ref<Interface> create(const char* call, Create method) {
  void* object = nullptr;
  check(method(Interface::kIid, &object), call);
  return nd::Ref<Interface>(static_cast<Interface*>(object));
}

const sockaddr* bytes_of(const SOCKADDR_STORAGE& address) {
  return reinterpret_cast<const sockaddr*>(&address);
}

ULONG size_of(const SOCKADDR_STORAGE& address) {
  return address.ss_family == AF_INET ? sizeof(sockaddr_in) : sizeof(sockaddr_in6);
}

}  // namespace

void check(HRESULT status, const char* call) {
  if (status == nd::kSuccess) return;
  std::array<char, 100> text{};
  std::snprintf(text.data(), text.size(), "%s failed with status 0x%08lX", call, status);
  throw std::runtime_error(text.data());
}

Link::Link(nd::IND2Provider& provider, const SOCKADDR_STORAGE& local) : local_(local) {
  UINT64 adapter_id = 0;
  check(provider.ResolveAddress(bytes_of(local), size_of(local), &adapter_id), "ResolveAddress");
  adapter_ = create<nd::IND2Adapter>("OpenAdapter", [&](const GUID& iid, void** object) {
    return provider.OpenAdapter(iid, adapter_id, object);
  });
  HANDLE file = nullptr;
  check(adapter_->CreateOverlappedFile(&file), "CreateOverlappedFile");
  file_.reset(file);
  completions_ =
      create<nd::IND2CompletionQueue>("CreateCompletionQueue", [&](const GUID& iid, void** object) {
        return adapter_->CreateCompletionQueue(iid, file, 2 * kQueueDepth, 0, 0, object);
      });
  queue_pair_ = create<nd::IND2QueuePair>("CreateQueuePair", [&](const GUID& iid, void** object) {
    return adapter_->CreateQueuePair(iid, completions_.get(), completions_.get(), nullptr,
                                     kQueueDepth, kQueueDepth, 1, 1, 0, object);
  });
  connector_ = create<nd::IND2Connector>("CreateConnector", [&](const GUID& iid, void** object) {
    return adapter_->CreateConnector(iid, file, object);
  });
}

Link::~Link() {
  // A cancelled request still has to be waited for, before its OVERLAPPED goes.
  connector_->CancelOverlappedRequests();
  hang_up_.finish(*connector_, hang_up_status_);
  Request request;
  request.finish(*connector_, connector_->Disconnect(&request));
  connector_.reset();
  queue_pair_.reset();
  for (const auto& region : regions_) request.finish(*region, region->Deregister(&request));
}

nd::IND2MemoryRegion& Link::register_memory(void* bytes, size_t size, ULONG flags) {
  auto region =
      create<nd::IND2MemoryRegion>("CreateMemoryRegion", [&](const GUID& iid, void** object) {
        return adapter_->CreateMemoryRegion(iid, file_.get(), object);
      });
  Request request;
  check(request.finish(*region, region->Register(bytes, size, flags, &request)), "Register");
  return *regions_.emplace_back(std::move(region));
}

void Link::connect(const SOCKADDR_STORAGE& server) {
  check(connector_->Bind(bytes_of(local_), size_of(local_)), "Bind");
  Request request;
  const HRESULT status = connector_->Connect(queue_pair_.get(), bytes_of(server), size_of(server),
                                             kReadLimit, kReadLimit, nullptr, 0, &request);
  check(request.finish(*connector_, status), "Connect");
  check(request.finish(*connector_, connector_->CompleteConnect(&request)), "CompleteConnect");
  watch_for_hang_up();
}

void Link::accept_one() {
  const auto listener =
      create<nd::IND2Listener>("CreateListener", [&](const GUID& iid, void** object) {
        return adapter_->CreateListener(iid, file_.get(), object);
      });
  check(listener->Bind(bytes_of(local_), size_of(local_)), "Bind");
  check(listener->Listen(1), "Listen");
  std::puts("listening");
  std::fflush(stdout);

  Request request;
  HRESULT status = listener->GetConnectionRequest(connector_.get(), &request);
  check(request.finish(*listener, status), "GetConnectionRequest");
  status = connector_->Accept(queue_pair_.get(), kReadLimit, kReadLimit, nullptr, 0, &request);
  check(request.finish(*connector_, status), "Accept");
  watch_for_hang_up();
}

// A peer's hang-up need not complete our receives, so it has to be watched for by itself.
void Link::watch_for_hang_up() { hang_up_status_ = connector_->NotifyDisconnect(&hang_up_); }

bool Link::wait_for(nd::RequestType type) {
  for (bool hung_up = false;;) {
    for (nd::Result result{}; completions_->GetResults(&result, 1) == 1;) {
      if (result.status == nd::kCanceled) return false;
      check(result.status, "a transfer");
      if (result.request_type == type) return true;
    }
    if (hung_up) return false;

    Request arrival;
    const HRESULT status = completions_->Notify(nd::kNotifyAny, &arrival);
    if (status != nd::kPending) {
      check(status, "Notify");
      continue;
    }
    const std::array events{arrival.hEvent, hang_up_.hEvent};
    hung_up = hang_up_status_ != nd::kPending ||
              WaitForMultipleObjects(2, events.data(), FALSE, INFINITE) != WAIT_OBJECT_0;
    if (hung_up) completions_->CancelOverlappedRequests();
    arrival.finish(*completions_, status);
  }
}
