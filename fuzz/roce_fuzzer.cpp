// The packets of an established RoCE connection, mixed with the client's calls and timeouts.
#include "roce_packets.hpp"
#include "soft/roce/rc/queue_pair.hpp"
#include "victim.hpp"

namespace ndverbs::fuzz {
namespace {

enum RoceStep : unsigned { kPacket = Victim::kActions, kDeadline, kAtomic, kRoceSteps };

constexpr std::uint32_t kFuzzedPsn = roce::kPsnMask - 1;

void run_roce(Input input) {
  static roce::PacketBatch batch;
  const unsigned mode = input.number();
  soft::Time now{};
  Victim victim((mode & 4U) != 0);
  roce::IcrcPseudoHeader pseudo_header;
  roce::RcQueuePair connection(
      victim.queues,
      {2, kFuzzedPsn, kFuzzedPsn, kFuzzedMtu, mode % 4, static_cast<std::uint8_t>(mode >> 5U)},
      now);
  connection.start_sending();
  while (!input.empty() && connection.fault() == roce::Fault::kNone && !victim.aborted()) {
    const unsigned step = input.number() % kRoceSteps;
    if (step == kPacket) {
      // Its ICRC is checked for the sake of that code, but a bad one does not stop the packet.
      Data datagram = next_datagram(input);
      if (const auto packet = roce::parse_packet(datagram)) {
        pseudo_header.check(datagram, 0);
        if (packet->header.operation != roce::Operation::kMad &&
            packet->header.service == spi::Service::kRc)
          connection.receive(*packet, now);
      }
    } else if (step == kDeadline) {
      now = std::max(now, connection.deadline());
      connection.on_deadline(now);
    } else if (step == kAtomic) {
      victim.post_atomic(input.number() % 2 == 0 ? spi::AtomicKind::kFetchAdd
                                                 : spi::AtomicKind::kCompareSwap);
    } else {
      victim.act(step, input);
    }
    if (victim.aborted()) break;
    batch.start(pseudo_header, roce::Framing::kUdp);
    connection.fill(batch, now);
    check_packets(batch);
  }
}

std::vector<Data> roce_seeds() {
  using enum roce::Operation;
  constexpr std::uint64_t kOpen = Victim::kAddress + Victim::kSpacing;
  const std::pair<roce::TransportHeaders, std::uint32_t> packets[] = {
      {{.operation = kSend, .last = false, .psn = 0}, kFuzzedMtu},
      {{.operation = kSend, .first = false, .has_immediate = true, .psn = 1}, 5},
      {{.operation = kWrite, .last = false, .psn = 2, .address = kOpen, .key = 1, .length = 260},
       kFuzzedMtu},
      {{.operation = kWrite, .first = false, .has_immediate = true, .psn = 3}, 4},
      {{.operation = kReadRequest, .psn = 4, .address = kOpen, .key = 1, .length = 60'000}, 0},
      {{.operation = kReadRequest, .psn = 5, .address = kOpen, .key = 1, .length = 600}, 0},
      {{.operation = kAcknowledge, .psn = 0}, 0},
      {{.operation = kAcknowledge, .syndrome = roce::kSequenceError, .psn = 2}, 0},
      {{.operation = kAcknowledge, .syndrome = roce::kRnrNak, .psn = 3}, 0},
      {{.operation = kReadResponse, .last = false, .psn = 4}, kFuzzedMtu},
      {{.operation = kReadResponse, .first = false, .psn = 5}, 44},
      {{.operation = kAtomicAcknowledge, .psn = 6, .value = 1}, 0},
      // The first Read has taken the PSNs up to 238.
      {{.operation = kFetchAdd, .psn = 239, .address = kOpen, .key = 1, .value = 1}, 0},
      {{.operation = kCompareSwap, .psn = 240, .address = kOpen + 8, .key = 1, .value = 1}, 0},
      {{.operation = kFetchAdd, .psn = 239, .address = kOpen, .key = 1, .value = 1}, 0},
  };
  Data seed{std::byte{0xe2}};
  append_client_requests(seed);
  append(seed, {kAtomic, 0});
  for (auto [header, payload] : packets) {
    header.psn += kFuzzedPsn;
    append(seed, {kPacket});
    append_datagram(seed, header, payload);
  }
  append(seed, {kDeadline, 1});
  return {seed};
}

const bool roce_added = add_target({"roce", run_roce, roce_seeds});

}  // namespace
}  // namespace ndverbs::fuzz
