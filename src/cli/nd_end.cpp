#include "cli/nd_end.hpp"

#include <thread>

#include "cli/protocol.hpp"
#include "spi/verbs_queue_pair.hpp"

namespace ndverbs::cli {
namespace {

constexpr ULONG kQueueDepth = 2 * NdMemory::kSlots;

// False if `is_done` still does not hold after `limit`.
template <class IsDone>
bool comes_true(std::chrono::milliseconds limit, IsDone is_done) {
  for (const os::Deadline end = os::Clock::now() + limit; !is_done();) {
    if (os::Clock::now() > end) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return true;
}

}  // namespace

// A request that the driver never finishes is leaked, rather than freed while in use.
NdCall::~NdCall() {
  if (wait({}) != spi::kPending) return;
  object_.CancelOverlappedRequests();
  if (wait() == spi::kPending) std::ignore = request_.release();
}

HRESULT NdCall::wait(std::chrono::milliseconds limit) noexcept {
  comes_true(limit, [this] {
    if (status_ == spi::kPending) status_ = object_.GetOverlappedResult(request_->get(), 0);
    return status_ != spi::kPending;
  });
  return status_;
}

void NdCall::must(std::string_view action) {
  if (wait() == spi::kPending) core::fail(ETIMEDOUT, "cannot {}: it did not finish", action);
  core::check(status_, action);
}

NdMemory::NdMemory(const core::Adapter& adapter)
    : region_(core::create<spi::IND2MemoryRegion>(
          "create a memory region", [&](const GUID& iid, void** out) {
            return adapter.nd().CreateMemoryRegion(iid, adapter.file(), out);
          })) {
  const ULONG flags = spi::kMrDoNotSecureVm | spi::kMrLocalWrite |
                      (adapter.traits().has_verbs_queue_pairs ? spi::kMrRemoteAtomic : 0);
  NdCall(*region_, [&](OVERLAPPED* request) {
    return region_->Register(slots_.data(), sizeof slots_, flags, request);
  }).must("register memory");
}

NdMemory::~NdMemory() {
  NdCall(*region_, [&](OVERLAPPED* request) { return region_->Deregister(request); }).wait();
}

NdEnd::NdEnd(const core::Adapter& own_adapter, const NdOptions& options)
    : adapter(own_adapter),
      memory(adapter),
      completions(adapter.create_completion_queue(std::size_t{2} * kQueueDepth)) {
  if (options.shares_receives) {
    core::check(adapter.create_shared_queue(kQueueDepth, 1, shared_receives),
                "create a shared receive queue");
  }
  queue_pair =
      core::create<spi::IND2QueuePair>("create a queue pair", [&](const GUID& plain, void** out) {
        const GUID& iid = adapter.traits().has_immediates ? spi::IND2ManaQueuePair::kIid : plain;
        spi::IUnknown* queue = completions.get();
        return shared_receives
                   ? adapter.nd().CreateQueuePairWithSrq(iid, queue, queue, shared_receives.get(),
                                                         this, kQueueDepth, 1, 0, out)
                   : adapter.nd().CreateQueuePair(iid, queue, queue, this, kQueueDepth, kQueueDepth,
                                                  1, 1, options.inline_size, out);
      });
  connector =
      core::create<spi::IND2Connector>("create a connector", [&](const GUID& iid, void** out) {
        return adapter.nd().CreateConnector(iid, adapter.file(), out);
      });
}

NdEnd::~NdEnd() { disconnect(); }

HRESULT NdEnd::post_receive(std::size_t slot) {
  const spi::Sge sge = memory.sge(slot);
  return shared_receives ? shared_receives->Receive(sge.buffer, &sge, 1)
                         : queue_pair->Receive(sge.buffer, &sge, 1);
}

void NdEnd::post_send(std::size_t slot, ULONG size) {
  fill_pattern(memory.slot(slot), slot);
  const spi::Sge sge = memory.sge(slot, size);
  core::check(queue_pair->Send(sge.buffer, &sge, 1, 0), "send");
}

spi::ManaResult NdEnd::next_result() const {
  spi::ManaResult result{};
  const bool found = comes_true(kNdTimeout, [&] {
    if (adapter.traits().has_immediates)
      return static_cast<spi::IND2ManaCompletionQueue&>(*completions).GetManaResults(&result, 1) ==
             1;
    spi::Result plain{};
    if (completions->GetResults(&plain, 1) != 1) return false;
    result = {plain.status, plain.bytes_transferred, nullptr, plain.request_context};
    return true;
  });
  if (!found) core::fail(ETIMEDOUT, "a request did not complete in {} ms", kNdTimeout.count());
  return result;
}

spi::ManaResult NdEnd::expect(std::size_t slot, HRESULT status) {
  const spi::ManaResult result = next_result();
  if (result.request_context != memory.slot(slot).data())
    core::fail(EIO, "another request completed ahead of number {}", slot + 1);
  if (result.status != status)
    core::fail(EIO, "a request completed with {}", spi::status_text(result.status));
  return result;
}

spi::ManaResult NdEnd::expect_message(std::size_t slot, ULONG size, ULONG header_size) {
  const spi::ManaResult result = expect(slot);
  Bytes sent(size);
  fill_pattern(sent, slot);
  if (result.bytes_transferred != header_size + size ||
      !std::ranges::equal(sent, memory.slot(slot).subspan(header_size, size))) {
    core::fail(EIO, "a message of {} bytes arrived changed", size);
  }
  return result;
}

std::unique_ptr<NdCall> NdEnd::connect(const os::SocketAddress& source,
                                       const os::SocketAddress& peer,
                                       std::span<const std::uint8_t> data) const {
  core::check(connector->Bind(source.get(), source.size()), "bind a connector");
  return std::make_unique<NdCall>(*connector, [&](OVERLAPPED* request) {
    return connector->Connect(queue_pair.get(), peer.get(), peer.size(), 1, 1, data.data(),
                              static_cast<ULONG>(data.size()), request);
  });
}

os::Clock::duration NdEnd::complete_connect() {
  const os::Deadline start = os::Clock::now();
  NdCall completing(*connector,
                    [&](OVERLAPPED* request) { return connector->CompleteConnect(request); });
  const os::Clock::duration time = os::Clock::now() - start;
  completing.must("complete a connection");
  is_connected = true;
  return time;
}

// A card resets a connection that is flushed while it closes, so the flush comes last.
void NdEnd::disconnect() {
  if (std::exchange(is_connected, false)) {
    NdCall(*connector, [&](OVERLAPPED* request) {
      return connector->Disconnect(request);
    }).wait(std::chrono::seconds(1));
  }
  queue_pair->Flush();
}

NdPair::NdPair(const core::Adapter& adapter, const os::SocketAddress& address,
               const NdOptions& options)
    : server(adapter, options), client(adapter, options) {
  const auto listener =
      core::create<spi::IND2Listener>("create a listener", [&](const GUID& iid, void** out) {
        return adapter.nd().CreateListener(iid, adapter.file(), out);
      });
  core::check(listener->Bind(address.get(), address.size()), "bind a listener");
  core::check(listener->Listen(1), "listen");
  sockaddr_storage name{};
  ULONG size = sizeof name;
  core::check(listener->GetLocalAddress(reinterpret_cast<sockaddr*>(&name), &size),
              "read the listener's address");
  NdCall request(*listener, [&](OVERLAPPED* call) {
    return listener->GetConnectionRequest(server.connector.get(), call);
  });
  const auto connecting =
      client.connect(address, os::SocketAddress::from(&name, size).value_or(address));
  request.must("get a connection request");
  NdCall accepting(*server.connector, [&](OVERLAPPED* call) {
    return server.connector->Accept(server.queue_pair.get(), 1, 1, nullptr, 0, call);
  });
  connecting->must("connect");
  complete_connect_time = client.complete_connect();
  accepting.must("accept");
  server.is_connected = true;
}

}  // namespace ndverbs::cli
