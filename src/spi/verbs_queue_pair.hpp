// What verbs has and NetworkDirect lacks: queue pairs that are connected by hand, the unreliable
// services, atomics, and the resolution of datagram services. Only software RoCE offers these.
#pragma once

#include <array>
#include <optional>

#include "os/address.hpp"
#include "spi/mana.hpp"

namespace ndverbs::spi {

// In IAdapterDetails' flags: the adapter has all that is in this file.
inline constexpr ULONG kDetailVerbs = 0x8;

// For IND2MemoryRegion::Register, and IVerbsQueuePair::SetAccess. Pass it to no other adapter.
inline constexpr ULONG kMrRemoteAtomic = 0x40000000;

// Further types of ManaResult, which only the requests of this file give.
inline constexpr auto kManaCompareSwap = static_cast<ManaRequestType>(5);
inline constexpr auto kManaFetchAdd = static_cast<ManaRequestType>(6);
// A datagram's type has this bit beside kReceive or kReceiveWithImmediate, and the sender's QPN in
// its top 24 bits.
inline constexpr UINT32 kManaDatagramBit = 0x40;
inline constexpr unsigned kManaSourceShift = 8;

// The status of a request whose RNR retries ran out, on a queue pair that was connected by hand.
inline constexpr HRESULT kRnrRetryExceeded = kDeviceBusy;

// A datagram's receive begins with this many bytes for its IP header.
inline constexpr std::size_t kGrhBytes = 40;

enum class Service : std::uint8_t { kRc, kUc, kUd };

// The two GIDs of an address vector, as IP addresses.
struct Path {
  os::SocketAddress source;
  os::SocketAddress destination;
  std::uint8_t traffic_class = 0;
};

// The attributes of verbs' state RTR. A UD queue pair has none.
struct ReceiveAttributes {
  Path path;
  UINT32 peer_qpn = 0;
  UINT32 psn = 0;
  UINT32 mtu = 0;
};

// The attributes of verbs' state RTS, in verbs' codes. Only `psn` counts unless the service is RC.
struct SendAttributes {
  UINT32 psn = 0;
  UINT32 ord = 0;
  std::uint8_t ack_timeout = 0;
  std::uint8_t retry_count = 0;
  std::uint8_t rnr_retry = 0;
};

// The attributes that can change in any state.
struct AccessAttributes {
  ULONG rights = 0;  // kMrRemoteRead, kMrRemoteWrite and kMrRemoteAtomic.
  UINT32 qkey = 0;
  std::uint8_t min_rnr_timer = 0;
};

enum class AtomicKind : std::uint8_t { kNone, kCompareSwap, kFetchAdd };

struct Atomic {
  AtomicKind kind = AtomicKind::kNone;
  UINT64 compare_add = 0;
  UINT64 swap = 0;
};

struct DatagramTarget {
  Path path;
  UINT32 qpn = 0;
  UINT32 qkey = 0;
};

// Found by QueryInterface on a queue pair.
struct IVerbsQueuePair : IUnknown {
  static constexpr GUID kIid{
      0x7A50C9E3, 0x41B6, 0x4D27, {0x9C, 0x68, 0x2E, 0xD1, 0x85, 0x3F, 0xB7, 0x0A}};

  // These three connect a queue pair that no connector has. Flush() ends it, and Reset() then makes
  // it as it was when it was created.
  virtual HRESULT StartReceiving(Service service, const ReceiveAttributes& attributes) noexcept = 0;
  virtual HRESULT StartSending(const SendAttributes& attributes) noexcept = 0;
  virtual void Reset() noexcept = 0;
  virtual HRESULT SetAccess(const AccessAttributes& attributes) noexcept = 0;
  // Makes the adapter take packets at a local address. A UD queue pair receives on all of those.
  virtual HRESULT OpenAddress(const os::SocketAddress& local) noexcept = 0;
  // Whether the queue pair has ended, which a peer's bad request can cause with no result.
  virtual bool HasEnded() noexcept = 0;
  // How many more requests the send queue can take.
  virtual UINT32 SendQueueRoom() noexcept = 0;

  // The buffers take the 8 bytes of the old value. It works however an RC pair was connected.
  virtual HRESULT PostAtomic(void* request_context, const Sge* sge, ULONG sge_count,
                             UINT64 remote_address, UINT32 remote_token, ULONG flags,
                             const Atomic& atomic) noexcept = 0;
  virtual HRESULT PostDatagram(void* request_context, const Sge* sge, ULONG sge_count, ULONG flags,
                               std::optional<UINT32> immediate,
                               const DatagramTarget& target) noexcept = 0;
};

// The CM's service ID resolution (SIDR), by which RDMA_PS_UDP finds the queue pair behind a port.
struct SidrRequest {
  os::SocketAddress local;
  os::SocketAddress peer;
  UINT64 transaction = 0;
  UINT32 id = 0;
  std::array<std::uint8_t, 180> data{};
};

struct SidrReply {
  static constexpr std::uint8_t kSuccess = 0;
  static constexpr std::uint8_t kNoListener = 1;
  static constexpr std::uint8_t kRejected = 2;

  std::uint8_t status = kSuccess;
  UINT32 qpn = 0;
  UINT32 qkey = 0;
  std::array<std::uint8_t, 136> data{};
};

// These are called on any thread with the adapter's lock held, so they must not call the adapter.
class SidrEvents {
 public:
  virtual void OnRequest(const SidrRequest& request) noexcept = 0;
  // Null if nobody answered.
  virtual void OnReply(const SidrReply* reply) noexcept = 0;

 protected:
  ~SidrEvents() = default;
};

// No event follows its release.
struct ISidrPort : IUnknown {
  static constexpr GUID kIid{
      0x1E9B3D72, 0xA6C4, 0x4F81, {0xB0, 0x57, 0x6D, 0x92, 0x1C, 0xE8, 0x43, 0xF5}};

  // Port 0 is replaced with a free one.
  virtual HRESULT Bind(os::SocketAddress& address) noexcept = 0;
  virtual void Listen() noexcept = 0;
  // Only the request's addresses and data count.
  virtual HRESULT Resolve(const SidrRequest& request) noexcept = 0;
  // Any port can answer any request.
  virtual void Reply(const SidrRequest& request, const SidrReply& reply) noexcept = 0;
};

// Found by QueryInterface on an adapter.
struct ISidrAdapter : IUnknown {
  static constexpr GUID kIid{
      0xC48F2B06, 0x3D79, 0x4A1E, {0x85, 0xE3, 0x97, 0x0B, 0x5A, 0x6C, 0xD4, 0x21}};

  virtual HRESULT CreateSidrPort(const GUID& iid, SidrEvents& events, void** port) noexcept = 0;
};

}  // namespace ndverbs::spi
