// The FPDUs of an established iWARP stream, mixed with the client's calls and partial writes.
#include "soft/iwarp/stream.hpp"
#include "victim.hpp"

namespace ndverbs::fuzz {
namespace {

namespace iwarp = soft::iwarp;

enum IwarpStep : unsigned {
  kRawBytes = Victim::kActions,
  kWholeFpdu,
  kWritable,
  kTimer,
  kIwarpSteps
};

// An FPDU whose length and CRC are right, and which may be far longer than the input that made it.
Data whole_fpdu(Input& input, bool crc) {
  const auto length = input.number<std::uint16_t>();
  const std::uint32_t covered = iwarp::kLengthFieldBytes + length;
  Data fpdu(covered + iwarp::trailer_bytes(covered));
  soft::store_big(fpdu.data(), length);
  std::ranges::copy(input.bytes(std::min<std::size_t>(length, 46)), &fpdu[iwarp::kControlAt]);
  iwarp::write_crc(fpdu, crc);
  return fpdu;
}

void feed(iwarp::Stream& stream, soft::ConstBytes bytes) {
  for (Input wire(bytes); !wire.empty() && stream.receiver().fault() == iwarp::Fault::kNone;) {
    const iwarp::Receiver::ReadPlan plan = stream.receiver().plan_read();
    if (const soft::ConstBytes direct = wire.bytes(plan.direct.size()); !direct.empty()) {
      std::ranges::copy(direct, plan.direct.begin());
      stream.receiver().placed(plan.direct.first(direct.size()));
    }
    stream.consume(wire.bytes(plan.staged));
  }
}

void run_iwarp(Input input) {
  static const auto batch = std::make_unique_for_overwrite<iwarp::Batch>();
  const unsigned mode = input.number();
  const bool responder = (mode & 2U) != 0;
  const iwarp::MpaParams params{responder ? iwarp::Role::kResponder : iwarp::Role::kInitiator,
                                (mode & 1U) != 0,
                                (mode & 4U) != 0,
                                false,
                                !responder && (mode & 8U) != 0,
                                (mode >> 4U) % 4};
  Victim victim((mode & 64U) != 0);
  iwarp::Stream stream(victim.queues, params, {}, std::chrono::seconds(1));
  stream.sender().set_max_fpdu(mode < 128 ? 1024 : 65536);

  iwarp::Fault fault = iwarp::Fault::kNone;
  while (!input.empty() && fault == iwarp::Fault::kNone && !victim.aborted()) {
    const unsigned step = input.number() % kIwarpSteps;
    if (step == kRawBytes) {
      feed(stream, input.bytes(input.number()));
    } else if (step == kWholeFpdu) {
      feed(stream, whole_fpdu(input, params.crc));
    } else if (step == kWritable) {
      fault = stream.sender().fill(*batch);
      const std::size_t room = input.number<std::uint16_t>();
      if (fault == iwarp::Fault::kNone)
        stream.sender().advance(*batch, std::min(room, batch->bytes()));
    } else if (step != kTimer) {
      victim.act(step, input);
    } else if (stream.deadline() != soft::kNever) {
      stream.on_deadline(stream.deadline());
    }
    if (fault == iwarp::Fault::kNone) fault = stream.receiver().fault();
  }
  stream.finish(fault).consume(input.bytes(SIZE_MAX));
}

std::vector<Data> iwarp_seeds() {
  using enum iwarp::Opcode;
  const iwarp::Header headers[] = {
      {kSend, false, 100, 0, 1, 0},
      {kSendSolicited, true, 5, 0, 1, 100},
      {kWrite, true, 40'000, 1, 0, Victim::kAddress + Victim::kSpacing},
      {kReadRequest, true, iwarp::kReadRequestBytes, 1, 1, 0},
      {kReadResponse, true, 300, 1, 0, 0},
      {kSend, true, 50'000, 0, 2, 0},
      {kTerminate, true, 4, 2, 1, 0},
  };
  std::vector<Data> seeds;
  for (const unsigned mode : {0x20, 0xa1}) {
    Data& seed = seeds.emplace_back(1, static_cast<std::byte>(mode));
    append_client_requests(seed);
    for (const iwarp::Header& header : headers) {
      Data start(48);
      header.store(start.data());
      iwarp::ReadRequest{5, 0, 3000, 2, Victim::kAddress + 2 * Victim::kSpacing}.store(&start[20]);
      start.resize(std::min<std::size_t>(start.size(), header.size() + header.payload));
      append(seed, {kWritable, 4, 0, 2, 0xff, 0xff, 0, kWholeFpdu});
      append(seed, start);
    }
  }
  return seeds;
}

const bool iwarp_added = add_target({"iwarp", run_iwarp, iwarp_seeds});

}  // namespace
}  // namespace ndverbs::fuzz
