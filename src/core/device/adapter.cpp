#include "core/device/adapter.hpp"

#include <algorithm>
#include <map>

#include "core/create.hpp"
#include "core/device/queue_sizes.hpp"
#include "spi/mana.hpp"

namespace ndverbs::core {
namespace {

os::FileHandle overlapped_file_of(spi::IND2Adapter& adapter) {
  HANDLE file = nullptr;
  check(adapter.CreateOverlappedFile(&file), "create the adapter's overlapped file");
  return os::FileHandle(file);
}

// A driver might ignore the interface id and return an ordinary completion queue, so the new queue
// is also queried for the MANA interface.
bool offers_immediates(spi::IND2Adapter& adapter, HANDLE file) {
  spi::Ref<spi::IND2ManaCompletionQueue> trial;
  try_create(trial, [&](const GUID& iid, void** out) {
    return adapter.CreateCompletionQueue(iid, file, 1, 0, 0, out);
  });
  return trial && spi::query<spi::IND2ManaCompletionQueue>(*trial);
}

spi::AdapterInfo limits_of(spi::IND2Adapter& adapter) {
  spi::AdapterInfo info{spi::kVersion2};
  ULONG size = sizeof info;
  check(adapter.Query(&info, &size), "query the adapter");
  for (ULONG* limit : {&info.max_initiator_sge, &info.max_receive_sge, &info.max_read_sge}) {
    *limit = std::min(*limit, kMaxSge);
  }
  // Linux's iWARP ends a connection whose peer asks for a larger IRD or ORD than this.
  constexpr ULONG kMaxReads = 128;
  for (ULONG* limit : {&info.max_inbound_read_limit, &info.max_outbound_read_limit}) {
    *limit = std::min(*limit, kMaxReads);
  }
  return info;
}

}  // namespace

std::shared_ptr<Adapter> Adapter::open(const AdapterAddress& address) {
  static os::Mutex mutex;
  static auto& instances = *new std::map<std::pair<const Driver*, UINT64>, std::weak_ptr<Adapter>>;
  const os::Guard guard(mutex);
  std::weak_ptr<Adapter>& instance = instances[{address.driver, address.adapter_id}];
  auto adapter = instance.lock();
  if (!adapter) instance = adapter = std::make_shared<Adapter>(address);
  return adapter;
}

Adapter::Adapter(const AdapterAddress& address)
    : driver_(*address.driver),
      dispatcher_(Dispatcher::shared()),
      adapter_(driver_.open(address.adapter_id)),
      file_(overlapped_file_of(*adapter_)),
      info_(limits_of(*adapter_)),
      traits_(traits_of(*adapter_, info_, address.local.link)) {
  dispatcher_->attach(file_.get());
  traits_.has_immediates = offers_immediates(*adapter_, file());
  // Some drivers report a depth for shared receive queues, but cannot create one.
  spi::Ref<spi::IND2SharedReceiveQueue> trial;
  ULONG& shared_depth = info_.max_shared_receive_queue_depth;
  shared_depth = std::min(shared_depth, info_.max_completion_queue_depth);
  if (shared_depth != 0 && error_number(create_shared_queue(1, 1, trial)) == EOPNOTSUPP)
    shared_depth = 0;
  // The ConnectX-3's driver reports an inline threshold but a maximum inline size of zero, though
  // it grants up to 1,024 bytes. Only creating a queue pair shows the true limit.
  if (info_.inline_request_threshold > info_.max_inline_data_size) {
    const ULONG reported = std::exchange(info_.max_inline_data_size, 1024);
    const auto sizes = fit_sizes(*this, {.inline_size = info_.max_inline_data_size});
    info_.max_inline_data_size =
        std::max(reported, sizes ? static_cast<ULONG>(sizes->inline_size) : 0);
  }
}

spi::Ref<spi::IND2CompletionQueue> Adapter::create_completion_queue(std::size_t depth) const {
  return create<spi::IND2CompletionQueue>(
      "create a completion queue", [&](const GUID& plain, void** out) {
        const GUID& iid = traits_.has_immediates ? spi::IND2ManaCompletionQueue::kIid : plain;
        return adapter_->CreateCompletionQueue(iid, file(), static_cast<ULONG>(depth), 0, 0, out);
      });
}

HRESULT Adapter::create_shared_queue(ULONG depth, ULONG sge,
                                     spi::Ref<spi::IND2SharedReceiveQueue>& queue) const noexcept {
  return try_create(queue, [&](const GUID& iid, void** out) {
    return adapter_->CreateSharedReceiveQueue(iid, file(), depth, sge, 0, 0, 0, out);
  });
}

}  // namespace ndverbs::core
