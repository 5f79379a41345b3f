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
      link_(*fabric_, *info_, peer.timeout),
      outgoing_(link_.add_region(std::max(largest, kRpingSize), false)),
      incoming_(link_.add_region(outgoing_.bytes.size(), false)) {
  if (server_first) link_.post_receive(incoming_);
  reply_ = Hello::decode(link_.connect(Hello{server_first, outgoing_.bytes.size()}.encode()));
  if (!reply_) {
    rping_source_ = &link_.add_region(outgoing_.bytes.size(), true);
    rping_sink_ = &link_.add_region(outgoing_.bytes.size(), true);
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
  throw LinkError(FI_ECRC,
                  fmt::format("byte {} of {} came back changed", changed - sent.begin(), size));
}

std::chrono::nanoseconds Client::round_trip(std::size_t size) {
  if (!reply_) return rping_round(size);
  prepare(outgoing_, incoming_, size);
  link_.post_receive(incoming_);
  const auto start = os::Clock::now();
  link_.post_send(outgoing_, size);
  link_.await_transmit();
  const std::size_t echoed = link_.await_receive();
  const auto time = os::Clock::now() - start;
  if (echoed != size)
    throw LinkError(FI_ECRC, fmt::format("{} bytes came back as {}", size, echoed));
  verify(outgoing_, incoming_, size);
  return time;
}

// rping is told where a buffer is, acts on it, and answers.
void Client::rping_step(const Region& region, std::size_t size) {
  const RemoteRegion name = with_key_order(link_.name_of(region));
  Bytes message;
  append_big_endian(message, name.address);
  append_big_endian(message, static_cast<std::uint32_t>(name.key));
  append_big_endian(message, static_cast<std::uint32_t>(size));
  std::ranges::copy(message, outgoing_.bytes.begin());
  link_.post_receive(incoming_);
  link_.post_send(outgoing_, message.size());
  link_.await_transmit();
  link_.await_receive();
}

// It reads a string from us, and writes it back.
std::chrono::nanoseconds Client::rping_round(std::size_t size) {
  if (size == 0) core::fail(EINVAL, "the peer is rping, which needs a size of at least 1");
  prepare(*rping_source_, *rping_sink_, size);
  rping_source_->bytes[size - 1] = 0;
  const auto start = os::Clock::now();
  try {
    rping_step(*rping_source_, size);
    rping_step(*rping_sink_, size);
  } catch (const LinkError& error) {
    if (size <= kRpingSize) throw;
    throw LinkError(error.code,
                    fmt::format("{}; rping needs -S {} for this size", error.what(), size));
  }
  const auto time = os::Clock::now() - start;
  verify(*rping_source_, *rping_sink_, size);
  return time;
}

void Client::round_trip_received_late(std::chrono::milliseconds delay) {
  prepare(outgoing_, incoming_, kRpingSize);
  link_.post_send(outgoing_, kRpingSize);
  link_.await_transmit();
  std::this_thread::sleep_for(delay);
  link_.post_receive(incoming_);
  link_.await_receive();
  verify(outgoing_, incoming_, kRpingSize);
}

void Client::write_and_read(std::size_t size) {
  const RemoteRegion remote = with_key_order(reply_->buffer);
  prepare(outgoing_, incoming_, size);
  link_.post_write(outgoing_, size, remote);
  link_.await_transmit();
  link_.post_read(incoming_, size, remote);
  link_.await_transmit();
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
      link_.await_transmit();
      ++finished;
    }
    if (reads) {
      link_.post_read(incoming_, size, reply_->buffer);
    } else {
      link_.post_write(outgoing_, size, reply_->buffer);
    }
    ++posted;
  } while (os::Clock::now() - start < time);
  for (; finished != posted; ++finished) link_.await_transmit();
  // On iWARP a write completes before it arrives. A read behind it does not.
  link_.post_read(incoming_, 1, reply_->buffer);
  link_.await_transmit();
  return static_cast<double>(posted * size) /
         std::chrono::duration<double>(os::Clock::now() - start).count();
}

}  // namespace ndverbs::cli
