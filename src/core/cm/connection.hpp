// The handshake that connects a queue pair, and the disconnect that ends it. It is used once.
#pragma once

#include <atomic>
#include <optional>

#include "core/cm/connector.hpp"
#include "core/cm/disconnection.hpp"
#include "core/queue/queue_pair.hpp"

namespace ndverbs::core {

// Every call takes the locks that it needs.
class Connection final : private QueuePair::Observer, private Disconnection::Owner {
 public:
  // Called with control_mutex held. A connection reports on_failed alone, or on_ended after at
  // most one on_connected.
  class Observer {
   public:
    virtual void on_connected(const PeerParams& reply) noexcept = 0;
    virtual void on_failed(HRESULT status, const PeerParams& rejection) noexcept = 0;
    virtual void on_ended(HRESULT cause) noexcept = 0;

   protected:
    ~Observer() = default;
  };

  struct ConnParams {
    Bytes data;
    // Cut to what the adapter and the peer allow. If they are unstated, a connect asks for 16, and
    // an accept grants what the peer asked for.
    ReadLimits reads;
    bool will_retry = false;  // A failure to connect is then not worth a warning.
  };

  explicit Connection(QueuePair& queue_pair);
  // Puts the queue pair in error, and tells the observer nothing. On an iWARP card it may wait a
  // second for the Disconnect.
  ~Connection();

  // Each takes over its connector, unless it throws.
  void connect(std::unique_ptr<Connector>& from, const os::SocketAddress& to,
               const ConnParams& params, Observer& observer);
  void accept(std::unique_ptr<Connector>& request, const ConnParams& params, Observer& observer);

  // Ends the connection, or the attempt, and cancels what is posted. Safe to repeat. On iWARP the
  // cancelling, and the observer's on_ended, follow when the driver has closed the connection.
  void disconnect() noexcept;
  // Whether on_ended is still to follow disconnect().
  bool is_disconnecting() const noexcept;
  // Disconnects and calls on_ended at once, for a connection that is about to be destroyed.
  void disconnect_and_report() noexcept;
  // Disconnects and calls the observer no more, for an observer that is about to be destroyed.
  void abandon() noexcept;

  bool is_idle() const noexcept { return state_.load() == State::kIdle; }
  // Throws unless is_idle().
  void require_idle() const;
  // Empty before connect() or accept(). An observer must not call it.
  os::SocketAddress local_address() const noexcept;

 private:
  enum class State : std::uint8_t {
    kIdle,
    kConnecting,  // Connect is pending.
    kCompleting,  // CompleteConnect is pending.
    kAccepting,   // Accept is pending.
    kEstablished,
    kEnded,
  };

  void begin(const Connector& connector, const ConnParams& params, ULONG max_data,
             Observer& observer);
  void on_step(HRESULT status) noexcept;
  void on_established() noexcept;
  void end(HRESULT cause) noexcept;
  void report_end() noexcept;
  void on_failure(HRESULT status) noexcept override { failed_result_.post(status); }
  void on_first_message() noexcept override { first_message_.post(spi::kSuccess); }
  void on_peer_disconnect(HRESULT status) noexcept override { end(status); }
  void on_flushed() noexcept override;

  QueuePair& queue_pair_;
  Adapter& adapter_;
  std::atomic<State> state_{State::kIdle};
  Observer* observer_ = nullptr;
  std::unique_ptr<Connector> connector_;
  bool will_retry_ = false;
  bool was_established_ = false;
  std::optional<HRESULT> unreported_end_;  // The cause, until the queue pair has been flushed.
  Disconnection disconnection_;
  OverlappedRequest step_;           // Connect, CompleteConnect or Accept.
  OverlappedRequest failed_result_;  // Brings a failure from the data path to the dispatcher.
  OverlappedRequest first_message_;
  Timer grace_timer_;
};

}  // namespace ndverbs::core
