// One connection of an FI_EP_RDM endpoint: the queue pair and buffers beneath an rdm::Connection.
// Its data path is in connection_transfers.cpp. Unless noted, a call is made with the endpoint's
// lock held.
#pragma once

#include "core/cm/connection.hpp"
#include "core/queue/completion_queue.hpp"
#include "fabric/rxm/packet_buffers.hpp"
#include "rdm/connection.hpp"

namespace ndverbs::fabric::rxm {

class Connection;

// What all of an endpoint's connections use.
struct Resources {
  Resources(Domain& own_domain, rdm::Engine& own_engine, std::function<void()> wake);

  Domain& domain;
  rdm::Engine& engine;
  std::size_t receive_depth;
  // The endpoint's lock serialises all calls, so the queues need none of their own.
  core::QueueGroup group;
  core::QueueSizes sizes;
  PacketBuffers send_buffers;
  core::CompletionQueue completions;
  std::uint32_t process_id;  // Differs for each endpoint, so that a peer notices a restart.
};

class Connection final : private rdm::QueuePair, private core::Connection::Observer {
 public:
  class Owner {
   public:
    // The connection has been established, or is to be closed. Any thread may call this.
    virtual void on_change(Connection& connection) noexcept = 0;

   protected:
    ~Owner() = default;
  };

  Connection(Resources& resources, Owner& owner, std::shared_ptr<rdm::Peer> peer,
             std::int32_t index);

  void connect(const os::SocketAddress& source, std::uint16_t listening_port);
  void accept(std::unique_ptr<core::Connector>& request, const rdm::ConnectData& data,
              bool carries_requests);

  rdm::Peer& peer() const noexcept { return *protocol_.peer(); }
  bool is_established() const noexcept { return protocol_.is_established(); }
  // 0 while our own request is unanswered.
  std::uint32_t peers_process_id() const noexcept { return peers_process_id_; }
  bool is_connecting() const noexcept { return !has_accepted_ && !is_established(); }
  // It has failed, and will be closed when the adapter reports its end.
  bool is_failing() const noexcept { return !is_open_; }
  bool has_transmits() const noexcept { return is_open_ && !transmits_.empty(); }

  // Follows Owner::on_change(). False if the connection is to be closed.
  bool update();
  // With `handles_packets` false, a packet is dropped.
  void on_completion(const core::Completion& completion, bool handles_packets) noexcept;

  // A close has three steps: shut(), polling until is_drained(), and finish(), which returns the
  // cause.
  void shut(rdm::Failure failure) noexcept;
  bool is_drained() const noexcept { return posted_receives_ + posted_transmits_ == 0; }
  rdm::Failure finish() noexcept;
  // After shut(): whether the peer's program has refused us, so that trying again is of no use.
  bool was_refused() const noexcept { return was_refused_; }
  // The peer is there, and has a connection to us already or is making one.
  bool was_duplicate() const noexcept { return was_duplicate_; }

  // For the owner's list of changed connections.
  base::IntrusiveList<Connection>::Node changed{*this};

 private:
  struct Transmit {
    rdm::Request* request;
    rdm::EagerSend eager;
    spi::Sge buffer;  // From Resources::send_buffers, or null.
    bool is_eager;
    std::uint8_t entries;  // What it takes of the send queue.
  };

  bool has_room(std::size_t count) const noexcept override;
  std::byte* packet(std::size_t size) override;
  void post(const rdm::WorkRequest& work) noexcept override;
  void post_eager(std::byte* packet, std::size_t size, rdm::EagerSend send) noexcept override;
  void post_receive() noexcept override;
  void abort(rdm::Failure failure) noexcept override;

  // These run on the dispatcher.
  void on_connected(const core::PeerParams& reply) noexcept override;
  void on_failed(HRESULT status, const core::PeerParams& rejection) noexcept override;
  void on_ended(HRESULT cause) noexcept override;

  void add_receives(bool has_credits);
  Transmit& add_transmit(bool is_eager, std::uint8_t entries) noexcept;
  ULONG claim_packet(spi::Sge& packet, Transmit& transmit) noexcept;
  void note_transmit(HRESULT status) noexcept;
  NDVERBS_COLD void note_failure(HRESULT status) noexcept;
  NDVERBS_COLD void on_refused_post(HRESULT status) noexcept;
  NDVERBS_COLD void on_failed_completion(const core::Completion& completion) noexcept;
  void finish_transmit(rdm::Failure failure) noexcept;
  void fail_transmit() noexcept;
  spi::Sge finish_receive() noexcept;
  bool is_inline(std::size_t size) const noexcept { return size <= resources_.sizes.inline_size; }

  Resources& resources_;
  Owner& owner_;
  std::int32_t index_;
  rdm::Connection protocol_;
  rdm::ConnParams params_;
  std::uint32_t peers_process_id_ = 0;
  bool has_accepted_ = false;
  bool is_open_ = true;
  bool drops_immediates_ = false;
  rdm::Failure failure_;

  // The dispatcher writes the plain members before it sets the flag that goes with them.
  std::optional<rdm::AcceptData> reply_;
  std::atomic<bool> has_connected_{false};
  rdm::Failure end_;
  bool was_refused_ = false;
  bool was_duplicate_ = false;
  std::atomic<bool> is_over_{false};

  PacketBuffers receive_buffers_;
  core::Ring<spi::Sge> receives_;  // Every receive buffer: first those that are posted, in order.
  core::Ring<Transmit> transmits_;
  std::size_t used_entries_ = 0;
  // The requests whose completions are still to come.
  std::size_t posted_receives_ = 0;
  std::size_t posted_transmits_ = 0;
  alignas(rdm::Header) std::array<std::byte, core::kDefaultSizes.inline_size> inline_packet_;
  std::optional<core::QueuePair> queue_pair_;
  std::optional<core::Connection> handshake_;
};

}  // namespace ndverbs::fabric::rxm
