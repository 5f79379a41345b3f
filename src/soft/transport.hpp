// What the ND objects need of a protocol. Every call, each way, is made with the adapter's lock
// held, and an event may come from inside any call.
#pragma once

#include <memory>

#include "os/socket.hpp"
#include "soft/conn_params.hpp"
#include "soft/guarded.hpp"
#include "soft/queues/work_queues.hpp"

namespace ndverbs::soft {

class ConnectionEvents {
 public:
  // The peer has accepted. The connection waits for complete() or reject().
  virtual void on_reply(ConnParams&& /*peers*/) noexcept {}
  virtual void on_established() noexcept {}
  // The last event. `rejection` carries the private data of a peer that rejected us.
  virtual void on_closed(HRESULT cause, ConnParams rejection) noexcept = 0;

 protected:
  ~ConnectionEvents() = default;
};

// The transport's side of spi::IVerbsQueuePair.
class ManualQueuePair {
 public:
  virtual ~ManualQueuePair() = default;
  virtual HRESULT start_receiving(spi::Service service,
                                  const spi::ReceiveAttributes& attributes) = 0;
  virtual HRESULT start_sending(const spi::SendAttributes& attributes) = 0;
  virtual void set_access(const spi::AccessAttributes& access) = 0;
  virtual HRESULT open_address(const os::SocketAddress& local) = 0;
  virtual HRESULT post_datagram(const SendRequest& request, std::span<const spi::Sge> buffers,
                                const spi::DatagramTarget& target) = 0;
};

// The transport's side of spi::ISidrPort.
class SidrPort {
 public:
  virtual ~SidrPort() = default;
  virtual HRESULT bind(os::SocketAddress& address) = 0;
  virtual void listen() = 0;
  virtual HRESULT resolve(const spi::SidrRequest& request) = 0;
  virtual void reply(const spi::SidrRequest& request, const spi::SidrReply& reply) = 0;
};

// The transport's side of a queue pair, on a transport where that exists apart from a connection.
class TransportQueuePair {
 public:
  virtual ~TransportQueuePair() = default;
  // The number that the peer's packets name it by.
  virtual std::uint32_t number() const = 0;
  // Made on first use.
  virtual ManualQueuePair& manual() = 0;
};

// One connection. Failures are reported by on_closed(), after its work queues have been detached.
class Connection {
 public:
  struct Release {
    void operator()(Connection* connection) const noexcept { connection->release(); }
  };

  void observe(ConnectionEvents& events) { events_ = &events; }
  const os::SocketAddress& local_address() const { return local_; }
  const os::SocketAddress& peer_address() const { return peer_; }

  // The active side: bind(), connect(), and complete() after the reply. If the local port is taken,
  // bind() picks another. `queue_pair` is what Transport::create_queue_pair() gave for `queues`.
  virtual HRESULT bind(const os::SocketAddress& local) = 0;
  virtual void connect(const os::SocketAddress& peer, WorkQueues& queues,
                       TransportQueuePair* queue_pair, ConnParams ours) noexcept = 0;
  virtual void complete() noexcept = 0;
  // The passive side.
  virtual void accept(WorkQueues& queues, TransportQueuePair* queue_pair,
                      ConnParams ours) noexcept = 0;
  // Either side may call this instead of accept() or complete().
  virtual void reject(ConstBytes private_data) noexcept = 0;

 protected:
  ~Connection() = default;

  // Ends the connection, with no further event. The object lives on until its close is finished.
  virtual void release() noexcept = 0;

  ConnectionEvents* events_ = nullptr;
  os::SocketAddress local_;
  os::SocketAddress peer_;
};

using ConnectionHandle = std::unique_ptr<Connection, Connection::Release>;

class AcceptorEvents {
 public:
  // Dropping `connection` rejects the request.
  virtual void on_request(ConnectionHandle connection, ConnParams peers) noexcept = 0;

 protected:
  ~AcceptorEvents() = default;
};

// The transport's side of a listener, where connection requests arrive.
class Acceptor {
 public:
  virtual ~Acceptor() = default;
  virtual HRESULT bind(const os::SocketAddress& address) = 0;
  virtual os::SocketAddress address() const = 0;
  virtual HRESULT listen() = 0;
};

struct Counter {
  const char* name;
  std::uint64_t value = 0;
};

class Transport {
 public:
  virtual ~Transport() = default;

  // The maximum size of the private data in a request, in a reply and in a rejection.
  virtual std::uint32_t max_caller_data() const = 0;
  virtual std::uint32_t max_callee_data() const = 0;
  virtual std::uint32_t max_reject_data() const { return max_callee_data(); }
  virtual bool has_immediates() const { return false; }
  virtual std::span<const Counter> counters() const { return {}; }

  // Null on iWARP, where the connection itself carries the traffic.
  virtual std::unique_ptr<TransportQueuePair> create_queue_pair(WorkQueues& /*queues*/) {
    return nullptr;
  }
  // Null on iWARP, which has no datagrams.
  virtual std::unique_ptr<SidrPort> create_sidr_port(spi::SidrEvents& /*events*/) {
    return nullptr;
  }
  virtual ConnectionHandle create_connection() = 0;
  virtual std::unique_ptr<Acceptor> create_acceptor(AcceptorEvents& events) = 0;

  // For the end of the process. Ends every connection, and every attempt at one, as if the client
  // had disconnected it. A connection that is not yet released reports on_closed(spi::kCanceled).
  virtual void disconnect_all() noexcept = 0;
  // Whether released connections still have something to tell their peers.
  virtual bool has_closing_connections() const = 0;
  // For the end of the process. Closes what still waits for its peer, since Windows would reset it.
  virtual void abandon_closing_connections() noexcept {}
  // Bytes of completed sends that the peers may not have yet.
  virtual std::size_t undelivered_bytes() { return 0; }
};

// A client that posts no receive for this long may be waiting for the disconnect itself.
inline constexpr std::chrono::seconds kMaxTimeWithoutReceive{3};

HRESULT status_of(os::SocketError error);
// Logs why the system may have forbidden a TCP listener's port, and returns the status for it.
HRESULT explain_forbidden_port(const os::SocketAddress& address);

}  // namespace ndverbs::soft
