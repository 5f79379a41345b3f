// The packets of a UC or a UD queue pair, mixed with the client's calls.
#include "roce_packets.hpp"
#include "soft/roce/uc/queue_pair.hpp"
#include "soft/roce/ud/datagrams.hpp"
#include "victim.hpp"

namespace ndverbs::fuzz {
namespace {

enum UnreliableStep : unsigned { kUnreliablePacket = Victim::kActions, kUnreliableSteps };

// The two services share the queues, which only gives the input more ways to mix them.
void run_unreliable(Input input) {
  static roce::PacketBatch batch;
  const unsigned mode = input.number();
  const auto host = os::SocketAddress::wildcard((mode & 1U) != 0 ? AF_INET6 : AF_INET);
  soft::Time now{};
  Victim victim(false);
  roce::UcQueuePair connection(victim.queues, {.peer_qpn = 2, .mtu = kFuzzedMtu});
  connection.allow_writes((mode & 2U) == 0);
  while (!input.empty() && !connection.has_failed()) {
    const unsigned step = input.number() % kUnreliableSteps;
    if (step == kUnreliablePacket) {
      const Data datagram = next_datagram(input);
      const auto packet = roce::parse_packet(datagram);
      if (packet && packet->header.service == spi::Service::kUc) connection.receive(*packet);
      if (packet && packet->header.service == spi::Service::kUd)
        roce::receive_datagram(victim.queues.placer(), *packet, host, host);
    } else {
      victim.act(step, input);
    }
    check(!victim.queues.placer().is_waiting(), "no message waits for a receive");
    if (connection.has_failed()) break;
    batch.start({}, roce::Framing::kUdp);
    connection.fill(batch, now += std::chrono::milliseconds(1));
    check_packets(batch);
  }
}

std::vector<Data> unreliable_seeds() {
  using enum roce::Operation;
  using enum spi::Service;
  constexpr std::uint64_t kOpen = Victim::kAddress + Victim::kSpacing;
  constexpr unsigned kReceiveAction = 2;
  constexpr unsigned kSendAction = 3;
  constexpr unsigned kWriteAction = 4;
  const std::pair<roce::TransportHeaders, std::uint32_t> packets[] = {
      {{.operation = kSend, .last = false, .service = kUc, .psn = 0}, kFuzzedMtu},
      {{.operation = kSend, .first = false, .has_immediate = true, .service = kUc, .psn = 1}, 5},
      {{.operation = kSend, .last = false, .service = kUc, .psn = 7}, kFuzzedMtu},
      {{.operation = kWrite,
        .last = false,
        .service = kUc,
        .psn = 9,
        .address = kOpen,
        .key = 1,
        .length = 260},
       kFuzzedMtu},
      {{.operation = kWrite, .first = false, .has_immediate = true, .service = kUc, .psn = 10}, 4},
      {{.operation = kSend, .service = kUd, .source_qpn = 3}, 100},
      {{.operation = kSend, .has_immediate = true, .service = kUd}, 0},
      {{.operation = kSend, .service = kUd}, 4096},
  };
  std::vector<Data> seeds;
  for (const unsigned mode : {0U, 1U}) {
    Data& seed = seeds.emplace_back();
    append(seed, {mode, kSendAction, 1, 44, 0, kWriteAction, 1, 44, 0});
    for (const auto& [header, payload] : packets) {
      append(seed, {kReceiveAction, 1, 44, 0, kUnreliablePacket});
      append_datagram(seed, header, payload);
    }
  }
  return seeds;
}

const bool unreliable_added = add_target({"unreliable", run_unreliable, unreliable_seeds});

}  // namespace
}  // namespace ndverbs::fuzz
