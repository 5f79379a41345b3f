// One connection attempt: either a local address that is about to connect, or a request that a
// listener received. Drivers allow an ND connector to be used only once.
#pragma once

#include <array>
#include <memory>
#include <optional>
#include <span>

#include "core/device/adapter.hpp"
#include "core/queue/work_request.hpp"

namespace ndverbs::core {

using Bytes = std::span<const std::uint8_t>;

// The parameters that the peer sent with its request, reply or reject.
struct PeerParams {
  // The private data. InfiniBand and RoCE pad it with zeros, and do not carry its true length.
  Bytes data() const noexcept { return {bytes.data(), length}; }

  std::array<std::uint8_t, 255> bytes{};  // rdma_cm's private_data_len has 8 bits.
  std::size_t length = 0;
  ReadLimits reads;
  ULONG reject_reason = 0;  // The reason code of a CM REJ, if the adapter reports it.
};

// rdma_set_option's RDMA_OPTION_ID_TOS and RDMA_OPTION_ID_ACK_TIMEOUT.
struct PathOptions {
  std::optional<std::uint8_t> traffic_class;
  std::optional<std::uint8_t> ack_timeout;
};

class Connector {
 public:
  // Creates a connector in which a listener will receive a request.
  explicit Connector(std::shared_ptr<Adapter> adapter);
  // Creates a connector that will connect from `local`, whose port may be 0.
  Connector(std::shared_ptr<Adapter> adapter, const os::SocketAddress& local);
  // Rejects a request that was neither accepted nor rejected.
  ~Connector();

  spi::IND2Connector& nd() const noexcept { return *connector_; }
  const std::shared_ptr<Adapter>& adapter() const noexcept { return adapter_; }
  const os::SocketAddress& local() const noexcept { return local_; }
  const os::SocketAddress& peer() const noexcept { return peer_; }
  const PeerParams& peer_params() const noexcept { return peer_params_; }

  // Reads the addresses and parameters of a request that has arrived.
  void read_request() noexcept;
  // Reads the parameters of a reply or reject. Drivers discard them at the handshake's next step.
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

// Chooses the local address from which a domain on `adapter_address` connects to `destination`.
// `wanted` is the program's choice, and may be empty or a wildcard.
os::SocketAddress source_address(const AdapterAddress& adapter_address,
                                 const os::SocketAddress& wanted,
                                 const os::SocketAddress& destination);

}  // namespace ndverbs::core
