// An rdma_cm id: a listener, or one end of a connection.
#pragma once

#include "core/cm/listener.hpp"
#include "verbs/cm/datagram_port.hpp"
#include "verbs/cm/events.hpp"
#include "verbs/cm/neighbour.hpp"
#include "verbs/cm/ports.hpp"
#include "verbs/ibv/queue_pair.hpp"

namespace ndverbs::verbs {

// Unless noted, the methods are called with id_mutex held.
class CmId final : public rdma_cm_id, private core::Connection::Observer {
 public:
  // With no channel the id is synchronous. An id is constructed and destroyed without id_mutex.
  CmId(rdma_event_channel* events, void* user_context, rdma_port_space space);
  ~CmId();

  void bind(const os::SocketAddress& address);
  void listen();
  void resolve_address(const os::SocketAddress& source, const os::SocketAddress& destination,
                       std::chrono::milliseconds timeout);
  void resolve_route();
  void connect(const rdma_conn_param* params);
  void accept(const rdma_conn_param* params);
  void reject(core::Bytes data);
  // Returns true if the DISCONNECTED event is still to come.
  bool disconnect();
  void set_one_family(bool one_family) noexcept { one_family_ = one_family; }
  void set_reuse_address(bool reuse);
  // Fills in the attributes of attributes.qp_state, and returns their mask.
  int init_attributes(ibv_qp_attr& attributes) const;
  void establish() const;
  void attach(QueuePair& pair);
  void detach() noexcept { qp = observed_ = nullptr; }

  // The methods from here to on_delivery are called without id_mutex.
  void migrate(rdma_event_channel* events);
  // A synchronous id waits for the event of the call just made, and throws if that is a failure.
  void complete();
  void drop_event() noexcept;
  bool is_synchronous() const noexcept { return own_channel_ != nullptr; }
  bool has_datagrams() const noexcept { return ps == RDMA_PS_UDP; }
  bool is_listening() const noexcept { return stage_ == Stage::kListening; }
  bool has_unread_event() const noexcept;
  // Updates the id just before the program gets the event.
  void on_delivery(CmEvent& delivered);

  UnackedEvents unacked_events;
  core::PathOptions path_options;  // Each request inherits its listener's options.
  // The attributes given to rdma_create_ep, for the queue pair of each request to this listener.
  std::optional<ibv_qp_init_attr> queue_pair_template;

 private:
  enum class Stage : std::uint8_t {
    kNew,
    kBound,
    kListening,
    kResolvingAddress,
    kAddressResolved,
    kRouteResolved,
    kRequested,
    kUsed
  };

  // An id reports at most address and route resolution, connection, disconnection and timewait
  // exit.
  static constexpr std::size_t kMaxEvents = 5;

  void require(Stage stage, const char* call, const char* needed) const;
  void set_device(const core::AdapterAddress& found);
  void set_addresses(const os::SocketAddress& source,
                     const os::SocketAddress& destination) noexcept;
  void open_listener(const os::SocketAddress& address);
  os::SocketAddress reserve_port(const os::SocketAddress& address);
  void open_connector(const core::AdapterAddress& found, const os::SocketAddress& local);
  void end_neighbour_wait(bool resolved);
  void learn_source(const os::SocketAddress& local);
  void adopt(QueuePair& pair);
  void adopt_number(std::uint32_t qpn);
  core::Connection& connection(const char* call, const rdma_conn_param* params);
  ibv_ah_attr address_vector() const;
  void open_datagram_port(const os::SocketAddress& address);
  void resolve_service(core::Bytes data);
  void answer_service(std::uint8_t status, std::uint32_t qpn, core::Bytes data);
  void on_sidr_request(const spi::SidrRequest& request);
  void on_sidr_reply(const spi::SidrReply* reply) noexcept;
  CmId* take_request(CmEvent& delivered);
  // Fills in the first spare event. The caller holds event_mutex.
  CmEvent& prepare_event(rdma_cm_event_type type, int status,
                         const core::PeerParams& peer_params) noexcept;
  void put_request(CmEventChannel::Items& one) noexcept;
  core::Connection::ConnParams conn_params_of(const rdma_conn_param* params) const;
  void post(rdma_cm_event_type type, int status, const core::PeerParams& peer_params = {}) noexcept;
  void on_request(const core::AdapterAddress& found, std::unique_ptr<core::Connector> request);
  void on_connected(const core::PeerParams& reply) noexcept override;
  void on_failed(HRESULT status, const core::PeerParams& rejection) noexcept override;
  void on_ended(HRESULT cause) noexcept override;

  Stage stage_ = Stage::kNew;
  bool one_family_ = false;
  os::SocketAddress bound_;        // Empty unless the program has bound the id.
  std::uint16_t chosen_port_ = 0;  // The source port, if the program named one.
  PortUse port_;
  os::SocketAddress destination_;
  std::unique_ptr<CmChannel> own_channel_;
  std::shared_ptr<core::QueueGroup> group_;
  std::unique_ptr<core::Connector> connector_;
  std::optional<core::Listener> listener_;
  std::unique_ptr<NeighbourWait> neighbour_wait_;
  std::optional<Alarm> timewait_;        // Empty on iWARP, which has no timewait state.
  bool was_established_ = false;         // Under control_mutex.
  QueuePair* observed_ = nullptr;        // A copy of `qp` that the program cannot write to.
  bool has_program_queue_pair_ = false;  // The program named the queue pair by its number.
  bool awaits_establish_ = false;
  std::optional<DatagramPort> datagram_port_;
  spi::SidrRequest sidr_request_;
  ibv_ah_attr reply_vector_{};
  std::atomic<std::size_t> unread_requests_{0};
  // Under event_mutex.
  std::shared_ptr<CmEventChannel> event_channel_;
  CmEventChannel::Items spare_events_;
};

// Reads a program's socket address, whose length follows from its family. Null gives an empty one.
os::SocketAddress address_of(const sockaddr* address);

}  // namespace ndverbs::verbs
