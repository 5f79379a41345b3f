// A small ND client for the tests. A step that a test does not examine throws if it fails.
#pragma once

#include <gtest/gtest.h>

#include <deque>
#include <memory>
#include <string>

#include "os/address.hpp"
#include "os/completion_port.hpp"
#include "soft/data.hpp"
#include "support/process.hpp"

namespace ndverbs::test {

inline constexpr ULONG kAllRights = spi::kMrRemoteWrite | spi::kMrRemoteRead;

void require(HRESULT status);
os::SocketAddress address_of(const char* host, std::uint16_t port = 0);

// These call the library's own exports, and load it when it is needed.
HRESULT get_soft_class(const GUID& iid, void** object);
bool soft_can_unload();
void unload_soft();
spi::Ref<spi::IND2Provider> open_provider();

// Calls `create` with an IID and a place for the object.
template <class Interface, class Create>
spi::Ref<Interface> make(Create create) {
  void* object = nullptr;
  require(create(Interface::kIid, &object));
  return spi::Ref<Interface>(static_cast<Interface*>(object));
}

inline Environment setting(const char* name, const char* value) { return {{name, value}}; }

// Sets environment variables for as long as it lives.
class WithSettings {
 public:
  explicit WithSettings(Environment settings);
  WithSettings(const WithSettings&) = delete;
  WithSettings& operator=(const WithSettings&) = delete;
  ~WithSettings();

 private:
  Environment settings_;
};

// An overlapped request. It must outlive its object, or have been finished.
class Request : public os::AwaitedRequest {
 public:
  // Takes what the call that was given get() returned.
  void begun(spi::IND2Overlapped& object, HRESULT status);
  HRESULT wait() { return status(true); }
  HRESULT peek() { return status(false); }

 private:
  HRESULT status(bool wait);

  spi::IND2Overlapped* object_ = nullptr;
  HRESULT status_ = spi::kPending;
};

// Registered memory.
struct Memory {
  spi::Sge sge() { return sge(0, bytes.size()); }
  spi::Sge sge(std::size_t offset, std::size_t length);
  UINT64 address(std::size_t offset = 0) const;
  UINT32 token() const { return region->GetRemoteToken(); }

  Data bytes;
  spi::Ref<spi::IND2MemoryRegion> region;
};

// An open adapter.
struct Host {
  explicit Host(const Environment& settings = {});

  // Registers memory that lasts as long as the host.
  Memory& memory(Data bytes, ULONG flags = kAllRights);
  spi::Ref<spi::IND2MemoryRegion> region() const;
  spi::Ref<spi::IND2MemoryWindow> window() const;
  spi::Ref<spi::IND2CompletionQueue> completion_queue(ULONG depth) const;
  spi::Ref<spi::IND2SharedReceiveQueue> shared_queue(ULONG depth, ULONG threshold = 0) const;
  spi::Ref<spi::IND2Connector> connector() const;
  spi::Ref<spi::IND2Listener> listener() const;
  UINT64 counter(std::string_view name) const;

  spi::Ref<spi::IND2Adapter> adapter;
  os::FileHandle file;
  std::deque<Memory> memories;
};

struct Listening {
  explicit Listening(const Host& host, const os::SocketAddress& at = address_of("127.0.0.1"),
                     ULONG backlog = 0);

  spi::Ref<spi::IND2Listener> listener;
  os::SocketAddress address;
};

struct Shape {
  ULONG depth = 64;
  ULONG results = 256;
  ULONG reads = 16;
  spi::IND2SharedReceiveQueue* shared = nullptr;
};

// One end of a connection, with one completion queue for both directions.
struct End {
  explicit End(Host& owner, const Shape& wanted = {});

  // Each leaves its request in `step`.
  void begin_connect(const os::SocketAddress& to, const Data& data = {});
  void begin_complete();
  void begin_accept(const Data& data = {});
  void take_request(const Listening& from);
  void watch_disconnect();
  Data private_data() const;

  // These post a new buffer.
  void send(std::uintptr_t number, Data bytes, ULONG flags = 0) const;
  Memory& receive(std::uintptr_t number, std::size_t size) const;
  HRESULT read(std::uintptr_t number, spi::Sge into, UINT64 address, UINT32 token) const;
  HRESULT write(std::uintptr_t number, spi::Sge from, UINT64 address, UINT32 token) const;

  // Sleeps on Notify until there are `count` results.
  Dones await(std::size_t count) const;
  // The results that are there now.
  Dones drain() const;

  Host& host;
  Shape shape;
  Request step;
  Request disconnected;
  spi::Ref<spi::IND2CompletionQueue> results;
  spi::Ref<spi::IND2QueuePair> queues;
  spi::Ref<spi::IND2Connector> connector;
};

void connect(End& active, End& passive, const Listening& listening);
void connect(End& active, End& passive);

// Two hosts, with an end on each.
struct Pair {
  explicit Pair(const Environment& settings = {}, const Shape& shape = {});

  Host active_host;
  Host passive_host;
  End active;
  End passive;
};

struct ConnectedPair : Pair {
  explicit ConnectedPair(const Environment& settings = {}, const Shape& shape = {});
};

template <class Object, class Getter>
os::SocketAddress address_from(Object& object, Getter getter) {
  sockaddr_in6 address{};
  ULONG size = sizeof address;
  require((object.*getter)(reinterpret_cast<sockaddr*>(&address), &size));
  return os::SocketAddress::from(&address, size).value();
}

}  // namespace ndverbs::test
