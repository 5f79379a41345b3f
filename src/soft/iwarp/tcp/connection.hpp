#pragma once

#include <list>
#include <optional>
#include <string_view>

#include "soft/iwarp/stream.hpp"
#include "soft/iwarp/tcp/lingering_sockets.hpp"
#include "soft/iwarp/tcp/mapper_client.hpp"
#include "soft/reactor.hpp"
#include "soft/transport.hpp"

namespace ndverbs::soft::iwarp {

class TcpTransport;

// Drives one connection's socket. The MPA exchange is in connection_start.cpp, the stream in
// connection_stream.cpp and connection_acks.cpp, and the close in connection.cpp.
class TcpConnection final : public Connection, public QueueDriver, private os::Poller::Watcher {
 public:
  explicit TcpConnection(TcpTransport& transport);
  void set_place(std::list<TcpConnection>::iterator place) { place_ = place; }

  std::size_t undelivered_bytes() const;
  bool is_closed() const { return state_ == State::kClosed; }
  void end_if_ignored();
  // Closes the socket of a connection that has ended.
  void close();

  // Takes an accepted socket, and reports the peer's request by on_reply().
  void await_request(os::TcpSocket socket, const os::SocketAddress& peer) noexcept;

  HRESULT bind(const os::SocketAddress& local) override;
  void connect(const os::SocketAddress& peer, WorkQueues& queues, TransportQueuePair* queue_pair,
               ConnParams ours) noexcept override;
  void complete() noexcept override;
  void accept(WorkQueues& queues, TransportQueuePair* queue_pair,
              ConnParams ours) noexcept override;
  void reject(ConstBytes private_data) noexcept override;

  void transmit() override;
  void resume_receiving() override;
  void abort(HRESULT cause) override;

 private:
  enum class State : std::uint8_t {
    kNew,
    kConnecting,
    kAwaitingReply,
    kAwaitingMapping,  // The connect has failed, but the peer's mapper may yet name another port.
    kReplied,
    kAwaitingRequest,
    kRequested,
    kStreaming,
    kDraining,  // The peer has closed, and its last messages wait in the socket for receives.
    kLingering,
    kClosed,
  };

  // How a connection ends.
  struct Ending {
    HRESULT cause = spi::kConnectionAborted;
    Fault terminate = Fault::kNone;  // What to tell the peer.
    bool linger = false;             // Whether the peer may still be reading.
    bool rejected = false;           // Whether we rejected the peer, or what it sent.
    bool keep_unexpected = true;     // Whether unexpected messages stay deliverable.
  };

  struct ConnectFailure {
    HRESULT cause = spi::kConnectionRefused;
    std::string_view reason;  // For the log, if there is more to say than the cause.
  };

  void release() noexcept override;
  void on_ready(os::SocketEvents events) noexcept override;
  void on_deadline() noexcept;
  bool set_interest(os::SocketEvents interest);
  // Ends the connection if `step` runs out of memory.
  template <class Step>
  void attempt(Step step) noexcept;

  void start_connect();
  void on_tcp_connected();
  void on_mapping(std::uint16_t port);
  void fail_connect(const ConnectFailure& failure);
  bool send_mpa_frame(const MpaFrame& frame, Role role);
  void read_mpa_frame();
  void on_handshake_lost(os::SocketError error);
  void take_reply(const MpaFrame& reply);
  void take_request();
  void fail_handshake(std::string_view reason, const Ending& ending);

  void start_stream(const MpaParams& params);
  void serve_stream(os::SocketEvents events);
  void receive();
  bool read_once();
  void on_receive_fault();
  void write_batches();
  void flush_output();
  void begin_draining();
  void note_lost_peer(os::SocketError error);
  void follow_segment_size();
  void update_stream_interest();
  void watch_for_stall(bool reading);
  void report_stall();
  bool is_all_acknowledged() const;
  void await_tcp_ack();
  void check_tcp_ack();
  bool has_stream() const { return stream_ != nullptr; }

  void tear_down(const Ending& ending, ConnParams rejection = {});
  void linger();
  void restart_close_timeout(Time now);
  void on_close_timeout(Time now);
  void send_fin_if_safe(Time now);
  void send_fin();

  TcpTransport& transport_;
  Reactor& reactor_;
  std::list<TcpConnection>::iterator place_;
  State state_ = State::kNew;
  bool released_ = false;
  os::TcpSocket socket_;
  os::Poller::Watch watch_;
  Reactor::Timer timer_;
  Time expires_at_ = kNever;
  WorkQueues* queues_ = nullptr;

  ConnParams ours_;
  std::uint16_t target_port_ = 0;
  MapperClient::Query mapping_;
  ConnectFailure connect_failure_;
  std::uint8_t revision_ = 2;
  std::optional<MpaReader> mpa_reader_;
  MpaFrame request_;
  MpaParams params_;

  std::unique_ptr<Stream> stream_;
  bool established_ = false;
  bool awaiting_room_ = false;
  bool hung_up_ = false;
  os::SocketError write_error_ = os::SocketError::kNone;
  std::uint32_t long_batches_ = 0;
  std::size_t unmeasured_bytes_ = 0;  // Written since long_batches_ last grew.
  Time last_read_{};                  // Kept only where a reset discards input.
  Reactor::Timer stall_timer_;
  std::uint64_t receives_at_stall_ = 0;
  bool reported_stall_ = false;
  Reactor::Timer ack_timer_;
  Duration ack_wait_{};
  bool ends_with_empty_write_ = false;  // That Write was sent only to draw a TCP acknowledgement.

  std::optional<GracefulClose> graceful_close_;
  Time fin_deadline_ = kNever;
  bool fin_sent_ = false;
  bool has_completed_request_ = false;
  std::size_t undelivered_before_ = 0;  // undelivered_bytes() when the close timeout last began.
  LingeringSockets::Node lingering_node_{*this};
};

template <class Step>
void TcpConnection::attempt(Step step) noexcept {
  const HRESULT status = guarded([&step] {
    step();
    return spi::kSuccess;
  });
  if (status != spi::kSuccess) tear_down({.cause = status});
}

}  // namespace ndverbs::soft::iwarp
