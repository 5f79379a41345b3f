#include "soft/nd/client.hpp"

#include <stdexcept>

#include "os/module.hpp"
#include "spi/extensions.hpp"

namespace ndverbs::test {
namespace {

constexpr ULONG kClientSges = 8;
constexpr ULONG kClientInline = 256;

// The library stays loaded through exit(), which a case may call with its adapter open.
struct SoftModule : os::Module {
  using os::Module::operator=;
  ~SoftModule() { pin(); }
} loaded_soft;

const os::Module& soft_library() {
  std::string error;
  if (!loaded_soft) loaded_soft = os::Module::load(os::packaged_library_path("softnd"), error);
  if (!loaded_soft) throw std::runtime_error(error);
  return loaded_soft;
}

Done done_from(const spi::Result& result) {
  return {reinterpret_cast<std::uintptr_t>(result.request_context), result.status,
          result.request_type == spi::RequestType::kRead ? 0 : result.bytes_transferred};
}

}  // namespace

void require(HRESULT status) {
  if (status != spi::kSuccess) throw std::runtime_error(spi::status_text(status));
}

os::SocketAddress address_of(const char* host, std::uint16_t port) {
  std::string error;
  return os::resolve({.node = host, .numeric = true}, error).at(0).with_port(port);
}

HRESULT get_soft_class(const GUID& iid, void** object) {
  return soft_library().find<spi::GetClassObject>("DllGetClassObject")(GUID{}, iid, object);
}

bool soft_can_unload() {
  return soft_library().find<spi::CanUnloadNow>("DllCanUnloadNow")() == spi::kSuccess;
}

void unload_soft() { loaded_soft = os::Module(); }

spi::Ref<spi::IND2Provider> open_provider() { return make<spi::IND2Provider>(get_soft_class); }

WithSettings::WithSettings(Environment settings) : settings_(std::move(settings)) {
  for (const auto& [name, value] : settings_) set_environment(name, value);
}

WithSettings::~WithSettings() {
  for (const auto& setting : settings_) set_environment(setting.first, "");
}

void Request::begun(spi::IND2Overlapped& object, HRESULT status) {
  object_ = &object;
  status_ = status;
}

HRESULT Request::status(bool wait) {
  if (status_ == spi::kPending) status_ = object_->GetOverlappedResult(get(), wait ? 1 : 0);
  return status_;
}

spi::Sge Memory::sge(std::size_t offset, std::size_t length) {
  return {bytes.data() + offset, static_cast<ULONG>(length), region->GetLocalToken()};
}

UINT64 Memory::address(std::size_t offset) const {
  return reinterpret_cast<std::uintptr_t>(bytes.data()) + offset;
}

Host::Host(const Environment& settings) {
  const WithSettings applied(settings);
  const auto provider = open_provider();
  const os::SocketAddress loopback = address_of("127.0.0.1");
  UINT64 id = 0;
  require(provider->ResolveAddress(loopback.get(), loopback.size(), &id));
  adapter = make<spi::IND2Adapter>(
      [&](const GUID& iid, void** out) { return provider->OpenAdapter(iid, id, out); });
  HANDLE handle = nullptr;
  require(adapter->CreateOverlappedFile(&handle));
  file.reset(handle);
}

Memory& Host::memory(Data bytes, ULONG flags) {
  Memory& added = memories.emplace_back(Memory{std::move(bytes), region()});
  if (!added.bytes.empty()) {
    Request request;
    request.begun(*added.region, added.region->Register(added.bytes.data(), added.bytes.size(),
                                                        flags, request.get()));
    require(request.wait());
  }
  return added;
}

spi::Ref<spi::IND2MemoryRegion> Host::region() const {
  return make<spi::IND2MemoryRegion>([&](const GUID& iid, void** out) {
    return adapter->CreateMemoryRegion(iid, file.get(), out);
  });
}

spi::Ref<spi::IND2MemoryWindow> Host::window() const {
  return make<spi::IND2MemoryWindow>(
      [&](const GUID& iid, void** out) { return adapter->CreateMemoryWindow(iid, out); });
}

spi::Ref<spi::IND2CompletionQueue> Host::completion_queue(ULONG depth) const {
  return make<spi::IND2CompletionQueue>([&](const GUID& iid, void** out) {
    return adapter->CreateCompletionQueue(iid, file.get(), depth, 0, 0, out);
  });
}

spi::Ref<spi::IND2SharedReceiveQueue> Host::shared_queue(ULONG depth, ULONG threshold) const {
  return make<spi::IND2SharedReceiveQueue>([&](const GUID& iid, void** out) {
    return adapter->CreateSharedReceiveQueue(iid, file.get(), depth, 1, threshold, 0, 0, out);
  });
}

spi::Ref<spi::IND2Connector> Host::connector() const {
  return make<spi::IND2Connector>(
      [&](const GUID& iid, void** out) { return adapter->CreateConnector(iid, file.get(), out); });
}

spi::Ref<spi::IND2Listener> Host::listener() const {
  return make<spi::IND2Listener>(
      [&](const GUID& iid, void** out) { return adapter->CreateListener(iid, file.get(), out); });
}

UINT64 Host::counter(std::string_view name) const {
  const auto details = spi::query<spi::IAdapterDetails>(*adapter);
  const char* found = "";
  UINT64 value = 0;
  for (ULONG index = 0; found != name; ++index) require(details->GetCounter(index, &found, &value));
  return value;
}

Listening::Listening(const Host& host, const os::SocketAddress& at, ULONG backlog)
    : listener(host.listener()) {
  require(listener->Bind(at.get(), at.size()));
  address = address_from(*listener, &spi::IND2Listener::GetLocalAddress);
  require(listener->Listen(backlog));
}

End::End(Host& owner, const Shape& wanted)
    : host(owner),
      shape(wanted),
      results(host.completion_queue(shape.results)),
      queues(make<spi::IND2QueuePair>([this](const GUID& iid, void** out) {
        if (shape.shared != nullptr) {
          return host.adapter->CreateQueuePairWithSrq(iid, results.get(), results.get(),
                                                      shape.shared, this, shape.depth, kClientSges,
                                                      kClientInline, out);
        }
        return host.adapter->CreateQueuePair(iid, results.get(), results.get(), this, shape.depth,
                                             shape.depth, kClientSges, kClientSges, kClientInline,
                                             out);
      })),
      connector(host.connector()) {}

void End::begin_connect(const os::SocketAddress& to, const Data& data) {
  // This is refused, harmlessly, if the test has bound the connector itself.
  const os::SocketAddress any = os::SocketAddress::wildcard(to.family());
  connector->Bind(any.get(), any.size());
  step.begun(*connector,
             connector->Connect(queues.get(), to.get(), to.size(), shape.reads, shape.reads,
                                data.data(), static_cast<ULONG>(data.size()), step.get()));
}

void End::begin_complete() { step.begun(*connector, connector->CompleteConnect(step.get())); }

void End::begin_accept(const Data& data) {
  step.begun(*connector, connector->Accept(queues.get(), shape.reads, shape.reads, data.data(),
                                           static_cast<ULONG>(data.size()), step.get()));
}

void End::take_request(const Listening& from) {
  step.begun(*from.listener, from.listener->GetConnectionRequest(connector.get(), step.get()));
  require(step.wait());
}

void End::watch_disconnect() {
  disconnected.begun(*connector, connector->NotifyDisconnect(disconnected.get()));
}

Data End::private_data() const {
  Data data(512);
  auto size = static_cast<ULONG>(data.size());
  require(connector->GetPrivateData(data.data(), &size));
  data.resize(size);
  return data;
}

void End::send(std::uintptr_t number, Data bytes, ULONG flags) const {
  const spi::Sge sge = host.memory(std::move(bytes)).sge();
  require(queues->Send(tag(number), &sge, 1, flags));
}

Memory& End::receive(std::uintptr_t number, std::size_t size) const {
  Memory& memory = host.memory(Data(size));
  const spi::Sge sge = memory.sge();
  require(shape.shared != nullptr ? shape.shared->Receive(tag(number), &sge, 1)
                                  : queues->Receive(tag(number), &sge, 1));
  return memory;
}

HRESULT End::read(std::uintptr_t number, spi::Sge into, UINT64 address, UINT32 token) const {
  return queues->Read(tag(number), &into, 1, address, token, 0);
}

HRESULT End::write(std::uintptr_t number, spi::Sge from, UINT64 address, UINT32 token) const {
  return queues->Write(tag(number), &from, 1, address, token, 0);
}

Dones End::await(std::size_t count) const {
  Dones found;
  spi::Result result{};
  while (found.size() < count) {
    if (results->GetResults(&result, 1) == 1) {
      EXPECT_EQ(result.queue_pair_context, this);
      found.push_back(done_from(result));
    } else {
      Request notice;
      notice.begun(*results, results->Notify(spi::kNotifyAny, notice.get()));
      require(notice.wait());
    }
  }
  return found;
}

Dones End::drain() const {
  Dones found;
  for (spi::Result result{}; results->GetResults(&result, 1) == 1;) {
    found.push_back(done_from(result));
  }
  return found;
}

void connect(End& active, End& passive, const Listening& listening) {
  active.begin_connect(listening.address);
  passive.take_request(listening);
  passive.begin_accept();
  require(active.step.wait());
  active.begin_complete();
  require(active.step.wait());
  require(passive.step.wait());
  active.watch_disconnect();
  passive.watch_disconnect();
}

void connect(End& active, End& passive) { connect(active, passive, Listening(passive.host)); }

Pair::Pair(const Environment& settings, const Shape& shape)
    : active_host(settings),
      passive_host(settings),
      active(active_host, shape),
      passive(passive_host, shape) {}

ConnectedPair::ConnectedPair(const Environment& settings, const Shape& shape)
    : Pair(settings, shape) {
  connect(active, passive);
}

}  // namespace ndverbs::test
