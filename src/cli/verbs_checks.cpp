#include <cstring>

#include "cli/driver_checks.hpp"
#include "cli/nd_end.hpp"
#include "cli/protocol.hpp"
#include "spi/queue_pair_number.hpp"
#include "spi/verbs_queue_pair.hpp"

namespace ndverbs::cli {
namespace {

constexpr UINT32 kQkey = 0x11111111;
constexpr ULONG kMessageBytes = 200;

struct HandEnd : NdEnd {
  using NdEnd::NdEnd;

  void start(spi::Service service, const spi::Path& path, const HandEnd& peer) const {
    constexpr UINT32 kPsn = 1;
    core::check(verbs->OpenAddress(path.source), "open RoCE's port");
    core::check(verbs->SetAccess({spi::kMrRemoteAtomic, kQkey, 1}), "set the access flags");
    core::check(verbs->StartReceiving(service, {path, peer.number, kPsn, 256}), "go to RTR");
    core::check(verbs->StartSending({kPsn, 1, 16, 7, 7}), "go to RTS");
  }

  spi::Ref<spi::IVerbsQueuePair> verbs = spi::query<spi::IVerbsQueuePair>(*queue_pair);
  UINT32 number = spi::query<spi::IQueuePairNumber>(*queue_pair)->GetNumber();
};

struct HandPair {
  HandPair(const core::Adapter& adapter, const os::SocketAddress& address, spi::Service service)
      : sender(adapter), receiver(adapter), path{address, address} {
    sender.start(service, path, receiver);
    receiver.start(service, path, sender);
    core::check(receiver.post_receive(0), "post a receive");
  }

  HandEnd sender;
  HandEnd receiver;
  spi::Path path;
};

std::string try_message(HandPair& pair) {
  pair.sender.post_send(0, NdMemory::kSlotBytes);
  pair.receiver.expect_message(0, NdMemory::kSlotBytes);
  return "a message of four packets arrived whole";
}

std::string try_atomics(HandPair& pair) {
  const auto target = reinterpret_cast<std::uintptr_t>(pair.receiver.memory.slot(1).data());
  const spi::Sge result = pair.sender.memory.sge(0, sizeof(UINT64));
  const auto old_value_of = [&](const spi::Atomic& atomic) {
    core::check(pair.sender.verbs->PostAtomic(result.buffer, &result, 1, target,
                                              pair.receiver.memory.remote_token(), 0, atomic),
                "post an atomic");
    pair.sender.expect(0);
    UINT64 value = 0;
    std::memcpy(&value, result.buffer, sizeof value);
    return value;
  };
  using enum spi::AtomicKind;
  if (old_value_of({kFetchAdd, 5}) != 0 || old_value_of({kCompareSwap, 5, 9}) != 5 ||
      old_value_of({kFetchAdd, 0}) != 9) {
    core::fail(EIO, "an atomic returned a wrong value");
  }
  return "fetch-and-add and compare-and-swap returned the right values";
}

std::string try_datagram(HandPair& pair) {
  fill_pattern(pair.sender.memory.slot(0), 0);
  const spi::Sge sge = pair.sender.memory.sge(0, kMessageBytes);
  core::check(pair.sender.verbs->PostDatagram(nullptr, &sge, 1, 0, std::nullopt,
                                              {pair.path, pair.receiver.number, kQkey}),
              "send a datagram");
  pair.receiver.expect_message(0, kMessageBytes, spi::kGrhBytes);
  return "a datagram arrived whole, behind its header";
}

}  // namespace

void check_verbs_queue_pairs(const core::Adapter& adapter, const os::SocketAddress& address,
                             Findings& findings) {
  const auto check = [&](const char* name, spi::Service service, std::string (*step)(HandPair&)) {
    findings.attempt(name, Verdict::kFail, [&] {
      HandPair pair(adapter, address, service);
      return step(pair);
    });
  };
  check("by_hand", spi::Service::kRc, try_message);
  check("atomics", spi::Service::kRc, try_atomics);
  check("uc", spi::Service::kUc, try_message);
  check("ud", spi::Service::kUd, try_datagram);
}

}  // namespace ndverbs::cli
