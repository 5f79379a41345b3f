// A connection to `ndverbs serve` or to rdma-core's `rping -s`. The reply tells them apart.
#pragma once

#include "cli/commands.hpp"
#include "cli/protocol.hpp"

namespace ndverbs::cli {

// The size of rping's buffer, unless it was started with -S.
inline constexpr std::size_t kRpingSize = 64;

inline std::chrono::milliseconds timeout_of(const Options& options) {
  return std::chrono::ceil<std::chrono::milliseconds>(
      std::chrono::duration<double>(options.timeout));
}

struct Peer {
  static Peer of(const Options& options);
  static std::optional<Peer> if_named(const Options& options) {
    return options.address.empty() ? std::nullopt : std::optional(of(options));
  }

  std::string provider;
  os::SocketAddress source;
  os::SocketAddress address;
  std::chrono::milliseconds timeout;
};

// Each step throws ConnectionError, with FI_ECRC if bytes arrived changed.
class Client {
 public:
  // Connects, with buffers for transfers of `largest` bytes. With `server_first`, asks the server
  // for a greeting.
  Client(const Peer& peer, std::size_t largest, bool server_first = false);

  const fi_info& info() const noexcept { return *info_; }
  // The server's reply, or nothing if the peer is rping.
  const std::optional<Hello>& reply() const noexcept { return reply_; }

  void await_greeting() { connection_.await_receive(); }

  // One round trip with either kind of peer. Returns its time, which leaves out the checking.
  std::chrono::nanoseconds round_trip(std::size_t size);
  // Makes round trips for a time, and at least one.
  std::vector<std::chrono::nanoseconds> round_trips(std::size_t size,
                                                    std::chrono::duration<double> time);

  // These three need `serve` as the peer. This makes a round trip whose receive is posted only
  // after `delay`.
  void round_trip_received_late(std::chrono::milliseconds delay);
  // Writes to the server's buffer, and reads that back.
  void write_and_read(std::size_t size);
  // Keeps writes or reads in flight for a time. Returns bytes a second.
  double stream(bool reads, std::size_t size, std::chrono::duration<double> time);

  // From now on keys are used with their bytes reversed, ours and the peer's.
  void reverse_keys() noexcept { reverses_keys_ = true; }

 private:
  RemoteRegion with_key_order(RemoteRegion region) const noexcept;
  void rping_step(const Region& region, std::size_t size);
  std::chrono::nanoseconds rping_round(std::size_t size);
  void prepare(Region& from, Region& to, std::size_t size);
  static void verify(Region& from, Region& to, std::size_t size);

  Owned<fi_info> info_;
  Owned<fid_fabric> fabric_;
  Connection connection_;
  Region& outgoing_;
  Region& incoming_;
  std::optional<Hello> reply_;
  Region* rping_source_ = nullptr;
  Region* rping_sink_ = nullptr;
  std::uint64_t seed_ = 0;
  bool reverses_keys_ = false;
};

}  // namespace ndverbs::cli
