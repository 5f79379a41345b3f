// InfiniBand's connection manager (CM) as rdma_cm uses it on RoCE: its TCP port space and IP
// header. It does no I/O and reads no clock.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "os/address.hpp"
#include "soft/conn_params.hpp"
#include "soft/roce/timeouts.hpp"
#include "soft/time.hpp"
#include "soft/wire/bytes.hpp"
#include "spi/status.hpp"

namespace ndverbs::soft::roce {

// A management datagram (MAD), without the BTH and DETH that carry it to queue pair 1.
inline constexpr std::size_t kMadBytes = 256;
using Mad = std::span<const std::byte, kMadBytes>;

// The client's share of the private data in a REQ, a REP and a REJ. What is received is always
// padded to the full size.
inline constexpr std::uint32_t kRequestDataBytes = 56;
inline constexpr std::uint32_t kReplyDataBytes = 196;
inline constexpr std::uint32_t kRejectDataBytes = 148;

// The ports are rdma_cm's, not UDP's. Where only a datagram's hosts are meant they are ignored.
struct Path {
  os::SocketAddress local;
  os::SocketAddress peer;
};

// What one side announces in its REQ or REP, exactly as on the wire.
struct CmParams {
  std::uint32_t qpn = 0;
  std::uint32_t first_psn = 0;  // The starting PSN of the packets that this side will receive.
  std::uint8_t responder_resources = 0;
  std::uint8_t initiator_depth = 0;
  std::uint8_t rnr_retry_count = 7;
  // A REQ gives the peer its ACK timeout. A REP gives our ACK delay, from which the peer works out
  // its own timeout.
  std::uint8_t ack_timeout = kDefaultAckTimeout;
  // Only a REQ carries these three.
  std::uint8_t retry_count = 7;
  std::uint8_t traffic_class = 0;
  std::uint32_t mtu = 1024;  // In bytes: a power of two from 256 to 4096.
  std::vector<std::byte> private_data;
};

// Any event may come from inside any call, and may itself call the manager, even to release the
// connection. Only the constructor and connect() throw.
class ConnectionManager {
 public:
  // Our communication id. Never zero.
  using Id = std::uint32_t;

  class Observer {
   public:
    // The active side has received the REP. The observer answers with complete() or reject().
    virtual void on_reply(CmParams&& peers) noexcept = 0;
    // Called from inside complete() on the active side, and on the RTU on the passive side.
    virtual void on_established() noexcept = 0;
    // The last event: kConnectionRefused for a REJ, with its reason and private data, or
    // kInvalidBufferSize if the REJ was for the MTU; kIoTimeout for a silent peer;
    // kConnectionDisconnected for a DREQ, whose DREP is already sent.
    virtual void on_closed(HRESULT cause, ConnParams&& rejection) noexcept = 0;

   protected:
    ~Observer() = default;
  };

  class Host {
   public:
    virtual void send(const Path& path, Mad mad) noexcept = 0;
    // A new REQ, never a duplicate. The host answers, now or later, with accept(), reject() or
    // release(), and calls observe() if it is to be later. It returns false, having done none of
    // these, if nobody listens on `path.local`; the manager then rejects the service id.
    virtual bool on_request(Id id, const Path& path, CmParams&& peers) noexcept = 0;

   protected:
    ~Host() = default;
  };

  // A silent peer is given up after `timeout`. `random` gives unpredictable numbers.
  ConnectionManager(Host& host, Duration timeout, std::function<std::uint32_t()> random);
  ConnectionManager(const ConnectionManager&) = delete;
  ConnectionManager& operator=(const ConnectionManager&) = delete;
  ~ConnectionManager();

  // False if the datagram is malformed, or is not from the host of the connection that it names.
  bool receive(const Path& hosts, Mad mad, Time now) noexcept;
  Time deadline() const noexcept;
  void on_deadline(Time now) noexcept;

  Id connect(const Path& path, const CmParams& ours, Observer& observer, Time now);
  void observe(Id id, Observer& observer) noexcept;
  void accept(Id id, const CmParams& ours, Time now) noexcept;
  void complete(Id id) noexcept;
  // Answers a REQ or a REP with a REJ. No event follows.
  void reject(Id id, ConstBytes private_data) noexcept;
  // Rejects a REQ for its MTU, and releases the id.
  void reject_mtu(Id id, Time now) noexcept;
  // A packet has reached the accepted queue pair, which is as good as the RTU.
  void on_first_packet(Id id) noexcept;
  // Called once for every id, in any state; no event follows. The manager rejects or disconnects as
  // the state needs, and remembers the connection for as long as duplicates may come.
  void release(Id id, Time now) noexcept;

  // Draws an answer from the peer's manager, if that is running, and changes nothing there.
  void probe(const Path& hosts) noexcept;

  // Whether a DREQ of ours is still unanswered.
  bool has_closing_connections() const noexcept;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace ndverbs::soft::roce
