#pragma once

#include "soft/nd/disconnect_delay.hpp"
#include "soft/nd/queue_pair.hpp"
#include "spi/path_options.hpp"
#include "spi/reject_reason.hpp"

namespace ndverbs::soft {

class Listener;

// Serves one connection, and holds its queue pair until it is itself released.
class Connector final : public OverlappedChild<spi::IND2Connector>,
                        private spi::IRejectReason,
                        private spi::IPathOptions,
                        private ConnectionEvents {
 public:
  Connector(Adapter& adapter, File file);
  ~Connector() override;

  // The listener calls these with the lock held. await_request(nullptr) makes the connector fresh.
  bool is_fresh() const { return state_ == State::kFresh; }
  void await_request(Listener* listener);
  void take_request(ConnectionHandle connection, ConnParams peers);

  HRESULT QueryInterface(const GUID& iid, void** object) noexcept override;
  ULONG AddRef() noexcept override { return Object::AddRef(); }
  ULONG Release() noexcept override { return Object::Release(); }

  HRESULT CancelOverlappedRequests() noexcept override;
  HRESULT Bind(const sockaddr* address, ULONG size) noexcept override;
  HRESULT Connect(spi::IUnknown* queue_pair, const sockaddr* address, ULONG address_size, ULONG ird,
                  ULONG ord, const void* data, ULONG data_size,
                  OVERLAPPED* overlapped) noexcept override;
  HRESULT CompleteConnect(OVERLAPPED* overlapped) noexcept override;
  HRESULT Accept(spi::IUnknown* queue_pair, ULONG ird, ULONG ord, const void* data, ULONG data_size,
                 OVERLAPPED* overlapped) noexcept override;
  HRESULT Reject(const void* data, ULONG data_size) noexcept override;
  HRESULT GetReadLimits(ULONG* ird, ULONG* ord) noexcept override;
  HRESULT GetPrivateData(void* data, ULONG* size) noexcept override;
  HRESULT GetLocalAddress(sockaddr* address, ULONG* size) noexcept override;
  HRESULT GetPeerAddress(sockaddr* address, ULONG* size) noexcept override;
  HRESULT NotifyDisconnect(OVERLAPPED* overlapped) noexcept override;
  HRESULT Disconnect(OVERLAPPED* overlapped) noexcept override;

 private:
  enum class State : std::uint8_t {
    kFresh,
    kBound,
    kConnecting,  // Connect is pending.
    kReplied,
    kAwaitingRequest,
    kRequested,
    kOpening,  // Accept or CompleteConnect is pending.
    kConnected,
    kFailed,  // The connection ended before it was established.
    kDisconnected,
  };

  ULONG GetRejectReason() noexcept override;
  void SetTrafficClass(std::uint8_t traffic_class) noexcept override;
  void SetAckTimeout(std::uint8_t exponent) noexcept override;

  void on_reply(ConnParams&& peers) noexcept override;
  void on_established() noexcept override;
  void on_closed(HRESULT cause, ConnParams rejection) noexcept override;

  ConnParams make_conn_params(ULONG ird, ULONG ord, ConstBytes data) const;
  HRESULT bind_new_connection(os::SocketAddress local) noexcept;
  HRESULT status_unless(State wanted) const;
  void begin_step(State state, OVERLAPPED* overlapped);
  void finish_step(HRESULT status);
  void close_connection();
  void report_disconnect();
  void fail_if_host_is_absent() noexcept;

  State state_ = State::kFresh;
  HRESULT failure_ = spi::kSuccess;
  // MS-MPI calls Connect again on the same connector if the peer could not be reached.
  bool may_repeat_ = false;
  Listener* listener_ = nullptr;
  os::SocketAddress local_;
  os::SocketAddress peer_;
  std::optional<std::uint8_t> traffic_class_;
  std::optional<std::uint8_t> ack_timeout_;
  std::optional<ConnParams> peers_;
  Ref<QueuePair> queue_pair_;
  ConnectionHandle connection_;
  OVERLAPPED* step_ = nullptr;
  Reactor::Timer neighbour_timer_;
  DisconnectDelay disconnect_delay_;
  PendingRequests disconnect_notices_{file()};
};

}  // namespace ndverbs::soft
