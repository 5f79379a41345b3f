// The ping and bench commands.
#include <algorithm>
#include <cmath>

#include "cli/client.hpp"
#include "cli/output.hpp"
#include "core/error.hpp"

namespace ndverbs::cli {
namespace {

struct Percentiles {
  explicit Percentiles(std::vector<std::chrono::nanoseconds> times) : count(times.size()) {
    std::ranges::sort(times);
    const auto at = [&](std::size_t percent) {
      const std::size_t rank = std::max<std::size_t>((count * percent + 99) / 100, 1);
      return static_cast<double>(times[rank - 1].count()) / 1000;
    };
    min = at(0);
    median = at(50);
    p90 = at(90);
    p99 = at(99);
    max = at(100);
  }

  Json json() const {
    return {{"count", count}, {"min", min}, {"p50", median},
            {"p90", p90},     {"p99", p99}, {"max", max}};
  }

  std::size_t count;
  double min, median, p90, p99, max;  // In microseconds.
};

Json introduce(const Peer& peer, const Client& client, Output& output) {
  const char* kind = client.reply() ? "ndverbs serve" : "rping";
  const fi_info& info = client.info();
  output.line("connected to {} at {} through {} ({})", kind, peer.address.text(),
              info.domain_attr->name, info.fabric_attr->prov_name);
  return {{"ok", true},
          {"peer", peer.address.text()},
          {"peer_program", kind},
          {"provider", info.fabric_attr->prov_name},
          {"domain", info.domain_attr->name}};
}

}  // namespace

ExitCode run_ping(const Options& options, Output& output) {
  const Peer peer = Peer::of(options);
  output.progress("connecting");
  Client client(peer, options.size);
  Json document = introduce(peer, client, output);
  std::vector<std::chrono::nanoseconds> times;
  for (os::Deadline next_report{}; times.size() < options.count;) {
    if (os::Clock::now() >= next_report) {
      output.progress(fmt::format("round trip {} of {}", times.size() + 1, options.count));
      next_report = os::deadline_after(200);
    }
    times.push_back(client.round_trip(options.size));
  }
  const Percentiles time(std::move(times));
  output.line("{} checked {} of {}: min {:.1f}, p50 {:.1f}, p90 {:.1f}, p99 {:.1f}, max {:.1f} us",
              time.count,
              client.reply() ? "round trips" : "rping rounds (a read, a write and four sends each)",
              size_text(options.size), time.min, time.median, time.p90, time.p99, time.max);
  document.update({{"size", options.size}, {"round_trip_us", time.json()}});
  output.document(document);
  return kOk;
}

ExitCode run_bench(const Options& options, Output& output) {
  const Peer peer = Peer::of(options);
  output.progress("connecting");
  Client client(peer, std::ranges::max(options.sizes));
  if (!client.reply())
    core::fail(
        ENOTSUP,
        "the peer is not `ndverbs serve`, which bench needs; ping and doctor also take rping");
  Json document = introduce(peer, client, output);
  output.line("{:>9} {:>38} {:>12} {:>12}", "", "round trip, us", "write", "read");
  output.line("{:>9} {:>12} {:>12} {:>12} {:>12} {:>12}", "size", "p50", "p90", "p99", "MB/s",
              "MB/s");

  const std::chrono::duration<double> duration(options.seconds);
  for (const std::uint64_t size : options.sizes) {
    output.progress(fmt::format("{}: round trips", size_text(size)));
    client.write_and_read(size);  // Checks the data once, and warms up.
    const Percentiles time(client.round_trips(size, duration));
    output.progress(fmt::format("{}: writes", size_text(size)));
    const double writes = client.stream(false, size, duration);
    output.progress(fmt::format("{}: reads", size_text(size)));
    const double reads = client.stream(true, size, duration);
    output.line("{:>9} {:12.1f} {:12.1f} {:12.1f} {:12.2f} {:12.2f}", size_text(size), time.median,
                time.p90, time.p99, writes / 1e6, reads / 1e6);
    document["results"].push_back({{"size", size},
                                   {"round_trip_us", time.json()},
                                   {"write_bytes_per_second", std::round(writes)},
                                   {"read_bytes_per_second", std::round(reads)}});
  }
  output.document(document);
  return kOk;
}

}  // namespace ndverbs::cli
