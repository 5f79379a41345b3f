// A queue pair and the one state machine that connects it.
#pragma once

#include <atomic>
#include <optional>
#include <vector>

#include "core/cm/connector.hpp"
#include "core/cm/deferred_sends.hpp"
#include "core/cm/disconnection.hpp"
#include "core/queue/queue_pair.hpp"

namespace ndverbs::core {

class Connection final : private QueuePair::Owner, private Disconnection::Owner {
 public:
  enum class State : std::uint8_t {
    kIdle,
    kConnecting,            // Connect is pending.
    kCompleting,            // CompleteConnect is pending.
    kAccepting,             // Accept is pending. Outgoing work is held.
    kAwaitingFirstMessage,  // Connected, and holding outgoing work until the peer has spoken.
    kOpen,
    kEnded,
  };

  // Called with control_mutex held. A connection reports on_failed alone, or on_ended after at
  // most one on_connected.
  class Observer {
   public:
    virtual void on_connected(const PeerParams& reply) noexcept = 0;
    virtual void on_failed(HRESULT status, const PeerParams& refusal) noexcept = 0;
    virtual void on_ended(HRESULT cause) noexcept = 0;

   protected:
    ~Observer() = default;
  };

  struct ConnParams {
    Bytes data;
    // Cut to what the adapter and the peer allow. If unstated, a call asks for 16, and an answer
    // grants what the call asked for.
    ReadLimits reads;
  };

  // Set-up calls take the locks that they need.
  Connection(QueueGroup& group, const QueueSetup& setup);
  // Cancels what is still posted, and tells the observer nothing. On an iWARP card it may wait a
  // second for the Disconnect.
  ~Connection();

  // Each takes its connector unless it throws.
  void connect(std::unique_ptr<Connector>& from, const os::SocketAddress& to,
               const ConnParams& params, Observer& observer);

  void accept(std::unique_ptr<Connector>& request, const ConnParams& params, Observer& observer);
  // Ends the connection, or the attempt, and cancels what is posted. Safe to repeat. On iWARP the
  // cancelling, and the observer's on_ended, follow when the driver has closed the connection.
  void disconnect() noexcept;
  // Whether on_ended is still to follow disconnect().
  bool is_disconnecting() const noexcept;
  // The same as disconnect(), for a connection that is going away: the observer hears of it now.
  void disconnect_and_report() noexcept;
  // Likewise, for an observer that is going away: it hears nothing more.
  void abandon() noexcept;

  State state() const noexcept { return state_.load(std::memory_order_acquire); }
  // Throws if it has been used.
  void require_idle() const;
  // Empty before connect() or accept(). An observer must not call it.
  os::SocketAddress local_address() const noexcept;
  const QueueSizes& sizes() const noexcept { return queue_pair_->sizes(); }
  std::uint32_t number() const noexcept { return queue_pair_->number(); }
  ReadLimits read_limits() const noexcept {
    return {inbound_reads_.load(), outbound_reads_.load()};
  }

  // The data path. The caller holds the domain's lock, has kept to sizes(), and asks for
  // an immediate only if the adapter has them.
  template <Tracking Mode>
  NDVERBS_INLINE HRESULT post(const WorkRequest& work) noexcept {
    if (work.posted.operation == Operation::kRead) return post_read(work);
    if (state() != State::kOpen) [[unlikely]]
      return post_slow(work);
    return Mode == Tracking::kOn ? queue_pair_->post(work) : queue_pair_->issue(work);
  }

  // With records, posts a send or write that completes only when the peer has taken it.
  HRESULT post_confirmed(WorkRequest work) noexcept;

  NDVERBS_INLINE HRESULT receive(void* context, const spi::Sge* sge, ULONG count) noexcept {
    return queue_pair_->receive(context, sge, count);
  }

  // Without records, a receive can go straight to ND, and so can a plain send while is_open().
  bool is_open() const noexcept { return state() == State::kOpen; }
  spi::IND2QueuePair& nd() const noexcept { return queue_pair_->nd(); }
  // With records, the same holds for this.
  QueuePair& queue_pair() noexcept { return *queue_pair_; }

 private:
  // In reads.cpp.
  HRESULT post_read(WorkRequest work) noexcept;
  bool check_reads(const char* purpose) noexcept;

  void begin(const Connector& connector, const ConnParams& params, ULONG max_data,
             Observer& observer);
  void limit_reads(const ReadLimits& limits) noexcept;
  void on_step(HRESULT status) noexcept;
  void on_established() noexcept;
  void end(HRESULT cause) noexcept;
  void report_end() noexcept;
  void on_peer_disconnect(HRESULT status) noexcept override { end(status); }
  void on_flushed() noexcept override;

  // In drain.cpp. The caller holds the domain's lock.
  HRESULT post_marker(const PendingRequest& marker) noexcept;
  HRESULT issue_marker(const PendingRequest& marker) noexcept;
  void release_markers() noexcept;

  // The hold, in hold.cpp. The caller holds the domain's lock.
  NDVERBS_COLD HRESULT post_slow(WorkRequest work) noexcept;
  void start_deferring() noexcept;
  void issue_deferred() noexcept;
  void cancel_deferred(std::size_t issued) noexcept;
  void on_first_message() noexcept override;
  void on_failure(HRESULT status) noexcept override;

  std::atomic<State> state_{State::kIdle};
  std::optional<QueuePair> queue_pair_;  // Optional only so that it comes and goes under the lock.
  std::atomic<ULONG> inbound_reads_{ReadLimits::kUnstated};
  std::atomic<ULONG> outbound_reads_{ReadLimits::kUnstated};
  QueueGroup& group_;
  Observer* observer_ = nullptr;
  std::unique_ptr<Connector> connector_;
  std::optional<DeferredSends> deferred_;
  std::optional<std::chrono::milliseconds> grace_;  // Empty for "never".
  bool watching_ = false;
  bool told_of_no_reads_ = false;
  std::optional<HRESULT> unreported_end_;  // The cause, until the queue pair has been flushed.
  // These three are under the domain's lock.
  bool was_established_ = false;
  bool is_flushed_ = false;
  std::vector<PendingRequest> markers_;  // Posted after the end, and waiting for the flush.
  Disconnection disconnection_;
  OverlappedRequest step_;           // Connect, CompleteConnect or Accept.
  OverlappedRequest failed_result_;  // Brings a failure from the data path to the dispatcher.
  Timer grace_timer_;
};

}  // namespace ndverbs::core
