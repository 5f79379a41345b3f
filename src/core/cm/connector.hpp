// One attempt at a connection: a local address that is about to dial, or a request that a listener
// received. Drivers allow a connector only one use.
#pragma once

#include <array>
#include <memory>
#include <optional>
#include <span>

#include "core/device/adapter.hpp"

namespace ndverbs::core {

using Bytes = std::span<const std::uint8_t>;

// RDMA reads in flight, from our side's point of view.
struct ReadLimits {
  static constexpr ULONG kUnstated = UINT32_MAX;

  ULONG inbound = kUnstated;
  ULONG outbound = kUnstated;
};

// What the peer sent with its request, reply or refusal.
struct PeerParams {
  // InfiniBand and RoCE pad the data with zeros, and lose its length.
  Bytes data() const noexcept { return {bytes.data(), length}; }

  std::array<std::uint8_t, 255> bytes{};  // rdma_cm counts them in 8 bits.
  std::size_t length = 0;
  ReadLimits reads;
  ULONG reject_reason = 0;  // InfiniBand's, where the adapter gives it.
};

// rdma_set_option's RDMA_OPTION_ID_TOS and RDMA_OPTION_ID_ACK_TIMEOUT.
struct PathOptions {
  std::optional<std::uint8_t> traffic_class;
  std::optional<std::uint8_t> ack_timeout;
};

class Connector {
 public:
  // For a listener to fill.
  explicit Connector(std::shared_ptr<Adapter> adapter);
  // To dial from `local`, whose port may be 0.
  Connector(std::shared_ptr<Adapter> adapter, const os::SocketAddress& local);
  // A request that was never answered is refused.
  ~Connector();

  spi::IND2Connector& nd() const noexcept { return *connector_; }
  const std::shared_ptr<Adapter>& adapter() const noexcept { return adapter_; }
  const os::SocketAddress& local() const noexcept { return local_; }
  const os::SocketAddress& peer() const noexcept { return peer_; }
  const PeerParams& peer_params() const noexcept { return peer_params_; }

  // Takes in a request that has arrived.
  void read_request() noexcept;
  // Takes in a reply or refusal. Drivers forget it at the next step of the handshake.
  void read_peer_params() noexcept;

  void set_peer(const os::SocketAddress& peer) noexcept { peer_ = peer; }
  void set_path_options(const PathOptions& options) noexcept;
  void set_answered() noexcept { unanswered_ = false; }
  void reject(Bytes data);

 private:
  std::shared_ptr<Adapter> adapter_;
  spi::Ref<spi::IND2Connector> connector_;
  os::SocketAddress local_;
  os::SocketAddress peer_;
  PeerParams peer_params_;
  bool unanswered_ = false;
};

// An address from one of ND's Get...Address methods, or `otherwise` if it fails.
template <class Object>
os::SocketAddress address_from(Object& object, HRESULT (Object::*get)(sockaddr*, ULONG*) noexcept,
                               const os::SocketAddress& otherwise) noexcept {
  sockaddr_storage address{};
  ULONG size = sizeof address;
  if ((object.*get)(reinterpret_cast<sockaddr*>(&address), &size) != spi::kSuccess)
    return otherwise;
  return os::SocketAddress::from(&address, sizeof address).value_or(otherwise);
}

// The address that a domain on `device` dials `destination` from, when the program gave `wanted`,
// which may be empty or a wildcard.
os::SocketAddress source_address(const AdapterAddress& device, const os::SocketAddress& wanted,
                                 const os::SocketAddress& destination);

}  // namespace ndverbs::core
