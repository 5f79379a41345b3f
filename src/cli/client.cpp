#include "cli/client.hpp"

#include <algorithm>
#include <thread>

#include "core/error.hpp"

namespace ndverbs::cli {

Peer Peer::of(const Options& options) {
  return {options.provider,
          options.source.empty() ? os::SocketAddress{} : parse_address(options.source).with_port(0),
          parse_address(options.address).as_destination(), timeout_of(options)};
}

Client::Client(const Peer& peer, std::size_t largest, bool server_first)
    : info_(find_provider(peer.provider, peer.source, peer.address)),
      fabric_(open_fabric(*info_)),
      connection_(*fabric_, *info_, peer.timeout),
      outgoing_(connection_.add_region(std::max(largest, kRpingSize), false)),
      incoming_(connection_.add_region(outgoing_.bytes.size(), false)) {
  if (server_first) connection_.post_receive(incoming_);
  reply_ = Hello::decode(connection_.connect(Hello{server_first, outgoing_.bytes.size()}.encode()));
  if (!reply_) {
    rping_source_ = &connection_.add_region(outgoing_.bytes.size(), true);
    rping_sink_ = &connection_.add_region(outgoing_.bytes.size(), true);
  }
}

RemoteRegion Client::with_key_order(RemoteRegion region) const noexcept {
  // On x86, network order is the reverse of ours.
  if (reverses_keys_) region.key = htonl(static_cast<std::uint32_t>(region.key));
  return region;
}

void Client::prepare(Region& from, Region& to, std::size_t size) {
  fill_pattern(from.first(size), ++seed_);
  std::ranges::fill(to.first(size), 0xFF);
}

void Client::verify(Region& from, Region& to, std::size_t size) {
  const auto sent = from.first(size);
  const auto changed = std::ranges::mismatch(sent, to.first(size)).in1;
  if (changed == sent.end()) return;
  throw ConnectionError(
      FI_ECRC, fmt::format("byte {} of {} came back changed", changed - sent.begin(), size));
}

std::chrono::nanoseconds Client::round_trip(std::size_t size) {
  if (!reply_) return rping_round(size);
  prepare(outgoing_, incoming_, size);
  connection_.post_receive(incoming_);
  const auto start = os::Clock::now();
  connection_.post_send(outgoing_, size);
  connection_.await_transmit();
  const std::size_t echoed = connection_.await_receive();
  const auto time = os::Clock::now() - start;
  if (echoed != size)
    throw ConnectionError(FI_ECRC, fmt::format("{} bytes came back as {}", size, echoed));
  verify(outgoing_, incoming_, size);
  return time;
}

std::vector<std::chrono::nanoseconds> Client::round_trips(std::size_t size,
                                                          std::chrono::duration<double> time) {
  std::vector<std::chrono::nanoseconds> times;
  for (const auto start = os::Clock::now(); times.empty() || os::Clock::now() - start < time;)
    times.push_back(round_trip(size));
  return times;
}

// rping is told where a buffer is, acts on it, and answers.
void Client::rping_step(const Region& region, std::size_t size) {
  const RemoteRegion remote = with_key_order(connection_.remote_of(region));
  Bytes message;
  append_big_endian(message, remote.address);
  append_big_endian(message, static_cast<std::uint32_t>(remote.key));
  append_big_endian(message, static_cast<std::uint32_t>(size));
  std::ranges::copy(message, outgoing_.bytes.begin());
  connection_.post_receive(incoming_);
  connection_.post_send(outgoing_, message.size());
  connection_.await_transmit();
  connection_.await_receive();
}

// In one round rping reads a string from us, and writes it back.
std::chrono::nanoseconds Client::rping_round(std::size_t size) {
  if (size == 0) core::fail(EINVAL, "the peer is rping, which needs a size of at least 1");
  prepare(*rping_source_, *rping_sink_, size);
  rping_source_->bytes[size - 1] = 0;
  const auto start = os::Clock::now();
  try {
    rping_step(*rping_source_, size);
    rping_step(*rping_sink_, size);
  } catch (const ConnectionError& error) {
    if (size <= kRpingSize) throw;
    throw ConnectionError(error.code,
                          fmt::format("{}; rping needs -S {} for this size", error.what(), size));
  }
  const auto time = os::Clock::now() - start;
  verify(*rping_source_, *rping_sink_, size);
  return time;
}

void Client::round_trip_received_late(std::chrono::milliseconds delay) {
  prepare(outgoing_, incoming_, kRpingSize);
  connection_.post_send(outgoing_, kRpingSize);
  connection_.await_transmit();
  std::this_thread::sleep_for(delay);
  connection_.post_receive(incoming_);
  connection_.await_receive();
  verify(outgoing_, incoming_, kRpingSize);
}

void Client::write_and_read(std::size_t size) {
  const RemoteRegion remote = with_key_order(reply_->buffer);
  prepare(outgoing_, incoming_, size);
  connection_.post_write(outgoing_, size, remote);
  connection_.await_transmit();
  connection_.post_read(incoming_, size, remote);
  connection_.await_transmit();
  verify(outgoing_, incoming_, size);
}

double Client::stream(bool reads, std::size_t size, std::chrono::duration<double> time) {
  constexpr std::size_t kBytesInFlight = std::size_t{4} << 20;
  const std::size_t window =
      std::clamp<std::size_t>(kBytesInFlight / std::max<std::size_t>(size, 1), 1,
                              std::min<std::size_t>(info_->tx_attr->size, 64));
  const auto start = os::Clock::now();
  std::uint64_t posted = 0;
  std::uint64_t finished = 0;
  do {
    if (posted - finished == window) {
      connection_.await_transmit();
      ++finished;
    }
    if (reads) {
      connection_.post_read(incoming_, size, reply_->buffer);
    } else {
      connection_.post_write(outgoing_, size, reply_->buffer);
    }
    ++posted;
  } while (os::Clock::now() - start < time);
  for (; finished != posted; ++finished) connection_.await_transmit();
  // On iWARP a Write completes before it arrives, so end with a Read, which cannot overtake it.
  connection_.post_read(incoming_, 1, reply_->buffer);
  connection_.await_transmit();
  return static_cast<double>(posted * size) /
         std::chrono::duration<double>(os::Clock::now() - start).count();
}

}  // namespace ndverbs::cli
