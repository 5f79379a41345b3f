// Packets that our own engine never sends: those of a rendezvous by write, and bad ones.
#include <cerrno>

#include "network.hpp"
#include "support/log.hpp"

namespace ndverbs::rdm {
namespace {

// The test speaks for `peer_`, whose engine never sees our packets.
class Packets : public testing::Test {
 protected:
  Packets() {
    link_.settle();
    bystanders_link_.settle();
  }

  // Returns the packet that we have just posted, which is then dropped.
  End::Work last_packet() {
    End::Work work = end_.posted.back();
    end_.posted.pop_back();
    end_.connection.on_transmitted(work.request.request, {});
    return work;
  }

  Node node_;
  Node peer_;
  Node bystander_;
  Link link_{node_, peer_, {.has_credits = false, .allows_late_receives = true}};
  Link bystanders_link_{node_, bystander_};
  End& end_ = link_.a;
};

class RendezvousByWrite : public Packets {
 protected:
  // Offers buffers of these sizes, and returns what was in them when the sender said it was done.
  std::string write_into(std::initializer_list<std::size_t> sizes) {
    const Job& send = node_.send(peer_, payload(kRendezvousSize), 0, 3);
    const std::uint64_t id = last_packet().header().id;
    std::deque<std::string> buffers;
    BufferList list{};
    for (const std::size_t size : sizes)
      list.buffers[list.count++] = peer_.expose(buffers.emplace_back(size, '-'));
    end_.take({.type = PacketType::kWriteReady, .id = id}, text_of(list));
    while (!end_.posted.empty() && end_.posted.front().request.verb == Verb::kWrite) end_.step();
    while (end_.posted.empty() && end_.step()) {
    }
    EXPECT_EQ(send.completions, 0);
    const Header done = last_packet().header();
    EXPECT_TRUE(done.type == PacketType::kWriteDone && done.id == id);
    EXPECT_TRUE(send.has_succeeded() && node_.regions.empty() && end_.posted.empty());
    std::string all;
    for (const std::string& buffer : buffers) all += buffer;
    return all;
  }
};

TEST_F(RendezvousByWrite, FillsEachBufferInTurn) {
  EXPECT_TRUE(write_into({10, 0, 60'000, kRendezvousSize - 60'000}) ==
              payload(kRendezvousSize) + std::string(10, '-'));
}

TEST_F(RendezvousByWrite, StopsAtTheEndOfAShortReceive) {
  EXPECT_EQ(write_into({70}), payload(70));
}

TEST_F(RendezvousByWrite, AnswersAReceiveOfNoBytes) { EXPECT_EQ(write_into({}), ""); }

TEST_F(Packets, ARendezvousOfAnySizeIsRead) {
  std::string source = "short";
  end_.take({.type = PacketType::kRendezvous,
             .id = 0x1'0000'0001,
             .operation = Operation::kTagged,
             .size = source.size()},
            text_of(BufferList{{peer_.expose(source)}, 1}));
  const Job& receive = node_.receive(5);
  end_.step();
  end_.step();
  const Header done = last_packet().header();
  EXPECT_TRUE(done.type == PacketType::kReadDone && done.id == 0x1'0000'0001);
  EXPECT_TRUE(receive.has_succeeded() && receive.bytes == source);
}

Header segment(SegmentKind kind, std::uint16_t size, std::uint64_t total, std::uint64_t id = 1) {
  // rxm leaves old data in the bits above the kind.
  return {.type = PacketType::kSegment,
          .segment_size = size,
          .id = id,
          .control = static_cast<std::uint64_t>(kind) | 0xABC0,
          .operation = Operation::kTagged,
          .size = total};
}

TEST_F(Packets, SegmentsOfTwoMessagesMayAlternate) {
  const Job& first = node_.receive(4);
  end_.take(segment(SegmentKind::kFirst, 2, 4, 1), "ab");
  end_.take(segment(SegmentKind::kFirst, 1, 3, 2), "x");
  end_.take(segment(SegmentKind::kMiddle, 1, 3, 2), "y");
  end_.take(segment(SegmentKind::kLast, 2, 4, 1), "cd");
  end_.take(segment(SegmentKind::kLast, 1, 3, 2), "z");
  EXPECT_EQ(first.bytes, "abcd");
  EXPECT_EQ(node_.receive(3).bytes, "xyz");
}

TEST_F(Packets, MemoryThatCannotBeRegisteredFailsOnlyItsRequest) {
  node_.can_register = false;
  const Job& send = node_.send(bystander_, payload(kRendezvousSize));
  const Job& receive = node_.receive(kRendezvousSize);
  const Job& its_send = bystander_.send(node_, payload(kRendezvousSize));
  bystanders_link_.settle();
  EXPECT_EQ(send.error, EFAULT);
  EXPECT_EQ(receive.error, EFAULT);
  EXPECT_EQ(its_send.completions, 1);
  EXPECT_FALSE(bystanders_link_.a.aborted);
}

// Each case finds a rendezvous and a fetch that wait for their answers, and half a message.
constexpr std::uint64_t kRendezvousId = 1;
constexpr std::uint64_t kFetchId = 2;
constexpr std::uint64_t kHalfMessageId = 9;

struct BadCase {
  const char* name;
  std::string packet;
};

void PrintTo(const BadCase& bad, std::ostream* stream) { *stream << bad.name; }

std::vector<BadCase> bad_cases() {
  using enum PacketType;
  using enum SegmentKind;
  const auto packet = [](Header header, const std::string& body = {}) {
    header.index = End::kIndex;
    return text_of(header) + body;
  };
  const auto list = [](std::uint8_t count, std::uint64_t size) {
    return text_of(BufferList{{{{0, size, 0}, {0, size, 0}}}, count});
  };
  const auto atomic = [&](Operation operation, AtomicOp op, std::uint8_t targets,
                          std::uint64_t elements, std::size_t bytes) {
    const AtomicTag tag{7, static_cast<std::uint8_t>(op), targets};
    return packet(
        {.type = kAtomic, .operation = operation, .tag = std::bit_cast<std::uint64_t>(tag)},
        text_of(RemoteBuffers{{{0, elements, 0}}}) + std::string(bytes, 'x'));
  };
  const auto reply = [&](char length, std::size_t bytes) {
    return packet({.type = kAtomicReply, .id = kFetchId},
                  std::string(7, '\0') + length + std::string(bytes, 'x'));
  };
  return {
      {"Empty", ""},
      {"ShortHeader", packet({}).substr(0, 63)},
      {"ControlVersion", packet({.control_version = 3})},
      {"OperationVersion", packet({.operation_version = 3})},
      {"Index", text_of(Header{.index = End::kIndex + 1})},
      {"Type", packet({.type = PacketType{9}})},
      {"WriteDoneUnasked", packet({.type = kWriteDone, .id = kRendezvousId})},
      {"EagerTooShort", packet({.size = 2}, "x")},
      {"EagerTooLong", packet({.size = 1}, "xx")},
      {"EagerOperation", packet({.operation = Operation::kWrite})},
      {"SegmentSize", packet(segment(kFirst, 2, 8), "x")},
      {"SegmentOperation", packet({.type = kSegment,
                                   .segment_size = 1,
                                   .control = 1,
                                   .operation = Operation::kRead,
                                   .size = 2},
                                  "x")},
      {"SegmentsOfNoBytes", packet(segment(kFirst, 0, 0))},
      {"RendezvousOfNoBytes", packet({.type = kRendezvous}, list(0, 0))},
      {"SegmentWithNoFirst", packet(segment(kLast, 1, 1), "x")},
      {"FirstSegmentTwice", packet(segment(kFirst, 1, 4, kHalfMessageId), "x")},
      {"FirstSegmentTooLong", packet(segment(kFirst, 2, 1), "xx")},
      {"SegmentsTooLong", packet(segment(kMiddle, 3, 100, kHalfMessageId), "xxx")},
      {"SegmentsTooShort", packet(segment(kLast, 1, 3, kHalfMessageId), "x")},
      {"RendezvousListCut", packet({.type = kRendezvous, .size = 8}, list(1, 8).substr(0, 103))},
      {"RendezvousCount", packet({.type = kRendezvous, .size = 8}, list(5, 8))},
      {"RendezvousListTooSmall", packet({.type = kRendezvous, .size = 17}, list(2, 8))},
      {"RendezvousOperation",
       packet({.type = kRendezvous, .operation = Operation::kFetch, .size = 8}, list(1, 8))},
      {"ReadDoneForNothing", packet({.type = kReadDone, .id = 3})},
      {"ReadDoneForAnAtomic", packet({.type = kReadDone, .id = kFetchId})},
      {"WriteReadyForAnAtomic", packet({.type = kWriteReady, .id = kFetchId}, list(1, 8))},
      {"WriteReadyWithNoList", packet({.type = kWriteReady, .id = kRendezvousId})},
      {"WriteReadyCount", packet({.type = kWriteReady, .id = kRendezvousId}, list(5, 8))},
      {"AtomicWithNoTargets", packet({.type = kAtomic, .operation = Operation::kAtomic})},
      {"AtomicTargetCount", atomic(Operation::kAtomic, AtomicOp::kSum, 5, 1, 8)},
      {"AtomicOperandsCut", atomic(Operation::kAtomic, AtomicOp::kSum, 1, 2, 15)},
      {"AtomicComparesCut", atomic(Operation::kCompare, AtomicOp::kSwapIfEqual, 1, 1, 15)},
      {"AtomicReadTooLong", atomic(Operation::kFetch, AtomicOp::kRead, 1, 2037, 0)},
      {"AtomicCountWraps", atomic(Operation::kFetch, AtomicOp::kRead, 1, 1ULL << 61, 0)},
      {"ReplyForAMessage", packet({.type = kAtomicReply, .id = kRendezvousId}, std::string(8, 0))},
      {"ReplyCut", reply(8, 0).substr(0, 71)},
      {"ReplyLength", reply(9, 9)},
      {"ReplyValuesCut", reply(8, 7)},
  };
}

class BadPacket : public Packets, public testing::WithParamInterface<BadCase> {};

TEST_P(BadPacket, EndsOnlyItsConnection) {
  const Job& rendezvous = node_.send(peer_, payload(kRendezvousSize));
  ASSERT_EQ(last_packet().header().id, kRendezvousId);
  Job& fetch = node_.new_job(payload(8));
  RequestPtr request = node_.request(Operation::kFetch, fetch);
  request->results.add(fetch.bytes.data(), 8);
  node_.transmit(peer_, std::move(request));
  ASSERT_EQ(last_packet().header().id, kFetchId);
  const Job& half = node_.receive(4);
  end_.take(segment(SegmentKind::kFirst, 2, 4, kHalfMessageId), "ab");
  const Job& receive = node_.receive(4);
  ASSERT_FALSE(end_.aborted);

  --end_.receives;
  const test::Log log([&] { end_.connection.on_packet(bytes_in(GetParam().packet)); });
  EXPECT_TRUE(log.has_line({"warn", "ending the connection"}));
  EXPECT_EQ(end_.aborted.error, EPROTO);
  end_.take({.operation = Operation::kTagged, .size = 4}, "late");
  link_.close();
  for (const Job* job : {&rendezvous, &std::as_const(fetch), &half})
    EXPECT_TRUE(job->completions == 1 && job->error == ECONNRESET);
  EXPECT_TRUE(node_.regions.empty());

  bystander_.send(node_, "good");
  bystanders_link_.settle();
  EXPECT_TRUE(receive.has_succeeded() && receive.bytes == "good");
}

INSTANTIATE_TEST_SUITE_P(Each, BadPacket, testing::ValuesIn(bad_cases()),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace ndverbs::rdm
