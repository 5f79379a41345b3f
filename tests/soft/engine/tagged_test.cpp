#include "soft/engine/stream_rig.hpp"
#include "soft/iwarp_frames.hpp"

namespace ndverbs::test {
namespace {

using iwarp::Fault;

constexpr std::size_t kReadFpduBytes = 52;

struct BadAccess {
  soft::Rights rights;
  std::uint32_t key_error;
  std::uint64_t offset;
  Fault on_write;
  Fault on_read;
};

TEST(RemoteAccess, ABadKeyRangeOrRightDrawsItsTerminateAndChangesNothing) {
  const BadAccess cases[] = {
      {kEveryRight, 0x100000, 0, Fault::kTaggedUnknownKey, Fault::kReadUnknownKey},
      {kEveryRight, 0, 1, Fault::kTaggedOutOfBounds, Fault::kReadOutOfBounds},
      {kEveryRight, 0, UINT64_MAX, Fault::kTaggedOutOfBounds, Fault::kReadOutOfBounds},
      {soft::kLocalRead | soft::kLocalWrite, 0, 0, Fault::kAccessForbidden,
       Fault::kAccessForbidden},
  };
  for (const BadAccess& bad : cases) {
    for (const bool writing : {true, false}) {
      StreamRig from;
      StreamRig to;
      const Region& target = to.region(pattern(16), bad.rights);
      const std::uint64_t address = target.address() + bad.offset;
      if (writing) from.write(1, Data(16), address, target.key ^ bad.key_error);
      if (!writing) from.read(1, 16, address, target.key ^ bad.key_error);
      exchange(from, to);
      from.input(to.graceful_close());
      EXPECT_EQ(from.fault(), writing ? bad.on_write : bad.on_read);
      EXPECT_STATUS(iwarp::request_status(from.fault()), spi::kAccessViolation);
      EXPECT_EQ(target.bytes, pattern(16));
    }
  }
}

TEST(RemoteAccess, ARegionThatGoesInMidTransferIsNotTouchedAgain) {
  StreamRig from;
  StreamRig to;
  Region& target = to.region(Data(100));
  from.write(1, Data(100, std::byte{1}), target.address(), target.key);
  to.input(from.output(16 + 40));
  to.adapter_state.keys.remove(target.key);
  to.input(from.output());
  EXPECT_EQ(to.fault(), Fault::kTaggedUnknownKey);
  EXPECT_EQ(target.bytes, Data(40, std::byte{1}) + Data(60));

  StreamRig reader;
  StreamRig owner;
  Region& source = owner.region(pattern(300));
  const Region& sink = reader.read(1, 300, source.address(), source.key);
  owner.input(reader.output());
  reader.input(owner.output(20));
  owner.adapter_state.keys.remove(source.key);
  std::ranges::fill(source.bytes, std::byte{0xee});
  reader.input(owner.output());
  EXPECT_EQ(owner.send_fault, Fault::kReadUnknownKey);
  EXPECT_EQ(sink.bytes, pattern(108) + Data(192));
}

TEST(Reads, StayWithinTheOrdAndCompleteInOrder) {
  StreamRig from({.ord = 2});
  StreamRig to;
  const Region& source = to.region(pattern(8));
  for (std::uintptr_t number = 1; number <= 3; ++number) {
    from.read(number, 8, source.address(), source.key);
  }
  from.send(4, {});
  const Data requests = from.output();
  EXPECT_EQ(requests.size(), 2 * kReadFpduBytes);
  to.input(requests);
  exchange(from, to);
  EXPECT_EQ(from.done(), (Dones{{1}, {2}, {3}, {4}}));
}

TEST(Reads, HoldBackAFencedRequestButNoOther) {
  StreamRig from;
  StreamRig to;
  const Region& source = to.region(pattern(8));
  from.read(1, 8, source.address(), source.key);
  from.send(2, text("hello"));
  from.send(3, text("fence"), spi::kOpReadFence);
  const Data unfenced = from.output();
  EXPECT_EQ(unfenced.size(), kReadFpduBytes + hello_send().size());
  EXPECT_EQ(from.done(), Dones{});
  to.input(unfenced);
  exchange(from, to);
  EXPECT_EQ(from.done(), (Dones{{1}, {2}, {3}}));
}

TEST(Reads, FailWhereThePeerOffersNone) {
  StreamRig rig({.ord = 0});
  rig.send(1, text("hello"));
  rig.read(2, 8, 0, 5);
  EXPECT_EQ(rig.output(), hello_send());
  EXPECT_EQ(rig.send_fault, Fault::kLocalFailure);
  rig.queues.close(false);
  EXPECT_EQ(rig.done(), (Dones{{1}, {2, spi::kDataError}}));
}

TEST(Reads, BeyondOurLimitEndTheStream) {
  for (const std::uint32_t count : {soft::kMaxReadsInFlight, soft::kMaxReadsInFlight + 1}) {
    StreamRig greedy({.ord = count});
    StreamRig to;
    for (std::uint32_t i = 0; i < count; ++i) greedy.read(i, 0, 0, 0);
    to.input(greedy.output());
    EXPECT_EQ(to.fault(), count > soft::kMaxReadsInFlight ? Fault::kStreamFailure : Fault::kNone);
  }
}

TEST(Reads, AResponseMustMatchItsRequest) {
  for (const char* response : {"0017 c142 00000001 0000000000000000",     // Too long.
                               "0015 c142 00000001 0000000000000000",     // Too short.
                               "0016 c142 00000001 0000000000000001",     // At another place.
                               "0016 c142 00000002 0000000000000000"}) {  // For another sink.
    StreamRig rig;
    const Region& sink = rig.read(1, 8, 0, 5);
    rig.output();
    rig.input(hex(response) + pattern(16));
    EXPECT_NE(rig.fault(), Fault::kNone) << response;
    EXPECT_EQ(sink.bytes, Data(8));
    EXPECT_EQ(rig.done(), Dones{});
  }
}

TEST(Reads, ResponsesAndRequestsTakeTurnsByWholeMessages) {
  StreamRig a;
  StreamRig b;
  const Region& source = b.region(pattern(500));
  for (std::uintptr_t number = 1; number <= 2; ++number) {
    a.read(number, 500, source.address(), source.key);
    a.receive(10 + number, 500);
    b.send(number, pattern(500));
  }
  b.input(a.output());
  a.input(b.output());
  EXPECT_EQ(a.done(), (Dones{{1}, {11, spi::kSuccess, 500}, {2}, {12, spi::kSuccess, 500}}));
}

}  // namespace
}  // namespace ndverbs::test
