#include "fabric/rdm/node.hpp"
#include "support/log.hpp"
#include "support/process.hpp"

namespace ndverbs::test {
namespace {

constexpr std::uint64_t kWideData = 0x0123'4567'89ab'cdef;

class RdmMessage : public testing::Test, public Nodes {};

TEST_F(RdmMessage, ArrivesWholeAtEachProtocolsEdgesWhetherOrNotItIsExpected) {
  for (const std::size_t size : std::initializer_list<std::size_t>{
           0, 1, kEagerLimit, kEagerLimit + 1, kSegmentedLimit, kSegmentedLimit + 1, 1 << 20}) {
    SCOPED_TRACE(size);
    const std::string message = pattern(size, size);
    std::string arrived = blank(size + 8);
    must(fi_recv(b.ep(), arrived.data(), arrived.size(), nullptr, FI_ADDR_UNSPEC, context(1)));
    must(fi_send(a.ep(), message.data(), size, nullptr, kPeer, context(2)));
    Entry entry = b.received();
    EXPECT_EQ(entry.op_context, context(1));
    EXPECT_EQ(entry.flags, FI_MSG | FI_RECV);
    EXPECT_EQ(entry.len, size);
    EXPECT_TRUE(arrived == message + blank(8));
    entry = a.sent();
    EXPECT_EQ(entry.op_context, context(2));
    EXPECT_EQ(entry.flags, FI_MSG | FI_SEND);

    arrived = blank(size + 8);
    b.send(message, 0x1234);
    EXPECT_EQ(a.peek(0x1234).len, size);
    must(fi_trecv(a.ep(), arrived.data(), arrived.size(), nullptr, kPeer, 0x12ff, 0xff, nullptr));
    entry = a.received();
    EXPECT_EQ(entry.flags, FI_TAGGED | FI_RECV);
    EXPECT_EQ(entry.tag, 0x1234U);
    EXPECT_EQ(entry.len, size);
    EXPECT_TRUE(arrived == message + blank(8));
    EXPECT_EQ(b.sent().flags, FI_TAGGED | FI_SEND);
  }
}

TEST_F(RdmMessage, IsGatheredAndScatteredAndCarriesCqData) {
  for (const std::size_t size : kProtocolSizes) {
    SCOPED_TRACE(size);
    std::string message = pattern(size);
    std::string arrived = blank(size);
    const auto from = split(message, {1, size / 2, 7});
    const auto to = split(arrived, {size / 3, 0, 9});
    must(fi_recvv(b.ep(), to.data(), nullptr, to.size(), FI_ADDR_UNSPEC, nullptr));
    must(fi_sendv(a.ep(), from.data(), nullptr, from.size(), kPeer, nullptr));
    EXPECT_EQ(b.received().len, size);
    EXPECT_TRUE(arrived == message);

    std::ranges::fill(arrived, '\0');
    const fi_msg_tagged with_data{from.data(), nullptr, from.size(), kPeer, 5, 0, {}, kWideData};
    must(fi_trecvv(b.ep(), to.data(), nullptr, to.size(), FI_ADDR_UNSPEC, 5, 0, nullptr));
    must(fi_tsendmsg(a.ep(), &with_data, FI_REMOTE_CQ_DATA | FI_DELIVERY_COMPLETE));
    Entry entry = b.received();
    EXPECT_EQ(entry.flags, FI_TAGGED | FI_RECV | FI_REMOTE_CQ_DATA);
    EXPECT_EQ(entry.data, kWideData);
    EXPECT_TRUE(arrived == message);

    must(fi_recv(b.ep(), arrived.data(), size, nullptr, FI_ADDR_UNSPEC, nullptr));
    must(fi_senddata(a.ep(), message.data(), size, nullptr, 0, kPeer, nullptr));
    entry = b.received();
    EXPECT_EQ(entry.flags, FI_MSG | FI_RECV | FI_REMOTE_CQ_DATA);
    EXPECT_EQ(entry.data, 0U);

    b.receive(arrived, 6);
    must(fi_tsenddata(a.ep(), message.data(), size, nullptr, 7, kPeer, 6, nullptr));
    EXPECT_EQ(b.received().data, 7U);
    for (int send = 0; send < 4; ++send) a.sent();
  }
}

TEST_F(RdmMessage, InjectFreesItsBufferAtOnceAndHasNoEntry) {
  for (const std::size_t size : {std::size_t{0}, a.info->tx_attr->inject_size, kEagerLimit}) {
    const std::vector<std::function<ssize_t(const char*)>> calls{
        [&](const char* bytes) { return fi_inject(a.ep(), bytes, size, kPeer); },
        [&](const char* bytes) { return fi_injectdata(a.ep(), bytes, size, 1, kPeer); },
        [&](const char* bytes) { return fi_tinject(a.ep(), bytes, size, kPeer, 9); },
        [&](const char* bytes) { return fi_tinjectdata(a.ep(), bytes, size, 1, kPeer, 9); }};
    for (std::size_t number = 0; number < calls.size(); ++number) {
      std::string bytes = pattern(size, number);
      must(repeat([&] { return calls[number](bytes.data()); }));
      std::ranges::fill(bytes, '\0');
      if (number < 2) {
        must(fi_recv(b.ep(), bytes.data(), size, nullptr, FI_ADDR_UNSPEC, nullptr));
      } else {
        b.receive(bytes, 9);
      }
      EXPECT_EQ(b.received().data, number % 2);
      EXPECT_TRUE(bytes == pattern(size, number));
    }
  }
  deliver(a, b);
}

// More messages wait than the connection has receives, which on a card only credits make safe.
TEST_F(RdmMessage, FloodOfEveryProtocolMatchesInTheOrderSent) {
  std::vector<std::string> messages(300);
  for (std::size_t number = 0; number < messages.size(); ++number)
    messages[number] = pattern(number % 20 == 0 ? kProtocolSizes[number % 3] : number, number);
  for (const std::string& message : messages) a.send(message);
  a.send(messages[1], 1);
  b.peek(1);
  for (const std::string& message : messages) {
    std::string arrived = blank(message.size());
    b.receive(arrived);
    b.received();
    ASSERT_TRUE(arrived == message);
  }
  for (std::size_t count = 0; count <= messages.size(); ++count) a.sent();
}

TEST_F(RdmMessage, TruncationHarmsNeitherTheSenderNorTheNextReceive) {
  for (const std::size_t size : kProtocolSizes) {
    for (const bool is_expected : {true, false}) {
      SCOPED_TRACE(size);
      const std::string message = pattern(size);
      std::string arrived = blank(size);
      const std::size_t room = is_expected ? size / 2 : 0;
      a.send(message, 3);
      if (!is_expected) b.peek(3);
      must(fi_trecv(b.ep(), arrived.data(), room, nullptr, kPeer, 3, 0, context(3)));
      const Entry entry = b.received(FI_ETRUNC);
      EXPECT_EQ(entry.op_context, context(3));
      EXPECT_EQ(entry.tag, 3U);
      EXPECT_EQ(entry.len, room);
      EXPECT_EQ(entry.olen, size - room);
      a.sent();
      deliver(a, b, size);
      EXPECT_TRUE(arrived == message.substr(0, room) + blank(size - room));
    }
  }
}

TEST_F(RdmMessage, ClaimedOrDiscardedMessageIsHiddenAndItsSendCompletes) {
  fi_context claim{};
  for (const std::size_t size : kProtocolSizes) {
    SCOPED_TRACE(size);
    const std::string message = pattern(size);
    std::string arrived = blank(size);
    const iovec vector{arrived.data(), size};
    const fi_msg_tagged request{&vector, nullptr, 1, FI_ADDR_UNSPEC, 4, 0, &claim};
    const auto expect_hidden = [&] {
      const fi_msg_tagged no_buffer{nullptr, nullptr, 1, FI_ADDR_UNSPEC, 4, 0, &claim};
      must(fi_trecvmsg(b.ep(), &no_buffer, FI_PEEK));
      EXPECT_EQ(b.received(FI_ENOMSG).op_context, &claim);
    };
    must(fi_tsenddata(a.ep(), message.data(), size, nullptr, 8, kPeer, 4, nullptr));
    const Entry peeked = b.peek(4, FI_CLAIM, &claim);
    EXPECT_EQ(peeked.len, size);
    EXPECT_EQ(peeked.data, 8U);
    EXPECT_EQ(peeked.source, kPeer);
    expect_hidden();
    must(fi_trecvmsg(b.ep(), &request, FI_CLAIM));
    EXPECT_EQ(b.received().op_context, &claim);
    EXPECT_TRUE(arrived == message);
    a.sent();

    a.send(message, 4);
    b.peek(4, FI_DISCARD, &claim);
    a.sent();
    expect_hidden();

    a.send(message, 4);
    b.peek(4, FI_CLAIM, &claim);
    must(fi_trecvmsg(b.ep(), &request, FI_CLAIM | FI_DISCARD));
    EXPECT_EQ(b.received().op_context, &claim);
    a.sent();
    expect_hidden();
    deliver(a, b, size);
  }
}

TEST_F(RdmMessage, CancelEndsOnlyTheReceiveThatItNames) {
  std::string first = blank(4);
  std::string second = blank(4);
  must(fi_recv(b.ep(), first.data(), 4, nullptr, FI_ADDR_UNSPEC, context(1)));
  must(fi_recv(b.ep(), second.data(), 4, nullptr, FI_ADDR_UNSPEC, context(2)));
  b.receive(first, 3);
  for (const std::size_t number : {3, 1}) {
    must(fi_cancel(&b.ep()->fid, context(number)));
    EXPECT_EQ(b.received(FI_ECANCELED).op_context, context(number));
  }
  must(fi_send(a.ep(), "ping", 4, nullptr, kPeer, nullptr));
  EXPECT_EQ(b.received().op_context, context(2));
  EXPECT_EQ(first + second, blank(4) + "ping");
  must(fi_cancel(&b.ep()->fid, context(2)));
  EXPECT_TRUE(is_empty(*b.rx));
}

TEST_F(RdmMessage, MultiReceiveBufferIsPackedAndThenReleased) {
  std::size_t minimum = 0;
  std::size_t length = sizeof minimum;
  must(fi_getopt(&b.ep()->fid, FI_OPT_ENDPOINT, FI_OPT_MIN_MULTI_RECV, &minimum, &length));
  EXPECT_EQ(minimum, kEagerLimit);
  minimum = 64;
  must(fi_setopt(&b.ep()->fid, FI_OPT_ENDPOINT, FI_OPT_MIN_MULTI_RECV, &minimum, length));
  const std::string all = pattern(kProtocolSizes[0] + kProtocolSizes[1] + kProtocolSizes[2]);
  std::string arrived = blank(all.size() + minimum - 1);
  const iovec vector{arrived.data(), arrived.size()};
  const fi_msg request{&vector, nullptr, 1, FI_ADDR_UNSPEC, context(1)};
  must(fi_recvmsg(b.ep(), &request, FI_MULTI_RECV));
  std::size_t offset = 0;
  for (const std::size_t size : kProtocolSizes) {
    must(fi_send(a.ep(), &all[offset], size, nullptr, kPeer, nullptr));
    const Entry entry = b.received();
    EXPECT_EQ(entry.op_context, context(1));
    EXPECT_EQ(entry.buf, &arrived[offset]);
    EXPECT_EQ(entry.len, size);
    offset += size;
    EXPECT_EQ(entry.flags, FI_MSG | FI_RECV | (offset == all.size() ? FI_MULTI_RECV : 0));
    a.sent();
  }
  EXPECT_TRUE(arrived == all + blank(minimum - 1));
  must(fi_recvmsg(b.ep(), &request, FI_MULTI_RECV));
  must(fi_cancel(&b.ep()->fid, context(1)));
  EXPECT_NE(b.received(FI_ECANCELED).flags & FI_MULTI_RECV, 0U);
}

TEST_F(RdmMessage, DirectedReceiveTakesOnlyItsPeersMessageEvenFromAStranger) {
  const Node stranger;
  stranger.insert(b.name());
  EXPECT_EQ(deliver(a, b).source, kPeer);
  EXPECT_EQ(deliver(stranger, b).source, FI_ADDR_NOTAVAIL);

  const std::string messages[] = {"from a", "from c"};
  std::string arrived = blank(6);
  b.receive(arrived, 1, kPeer);
  stranger.send(messages[1], 1);
  EXPECT_EQ(b.peek(1).source, FI_ADDR_NOTAVAIL);
  a.send(messages[0], 1);
  EXPECT_EQ(b.received().source, kPeer);
  EXPECT_EQ(arrived, messages[0]);

  // The waiting message gets its source when its sender is inserted.
  const fi_addr_t inserted = b.insert(stranger.name());
  b.receive(arrived, 1, inserted);
  EXPECT_EQ(b.received().source, inserted);
  EXPECT_EQ(arrived, messages[1]);
}

TEST(RdmReceive, SourceIsIgnoredWithoutDirectedReceive) {
  const auto [a, b] = Nodes({.hints = [](fi_info& hints) { hints.caps = FI_TAGGED; }});
  const std::string message = "ping";
  std::string arrived = blank(4);
  b.receive(arrived, 0, 77);
  a.send(message);
  b.received();
  EXPECT_EQ(arrived, message);
}

// The flags of fi_sendmsg and fi_recvmsg replace the endpoint's defaults.
TEST(RdmSelective, SuccessHasAnEntryOnlyOnRequest) {
  for (const std::uint64_t defaults : std::initializer_list<std::uint64_t>{0, FI_COMPLETION}) {
    const auto with_defaults = [defaults](fi_info& hints) {
      hints.tx_attr->op_flags = hints.rx_attr->op_flags = defaults;
    };
    const auto [a, b] = Nodes({.hints = with_defaults, .bind_flags = FI_SELECTIVE_COMPLETION});
    std::string bytes = blank(8);
    const iovec vector{bytes.data(), bytes.size()};
    must(fi_recv(b.ep(), bytes.data(), 8, nullptr, kPeer, context(0)));
    must(fi_send(a.ep(), bytes.data(), 8, nullptr, kPeer, context(0)));
    for (const std::size_t number : {1, 2}) {
      const fi_msg message{&vector, nullptr, 1, kPeer, context(number)};
      must(fi_recvmsg(b.ep(), &message, number == 2 ? FI_COMPLETION : 0));
      must(fi_sendmsg(a.ep(), &message, number == 2 ? FI_COMPLETION : 0));
    }
    for (fid_cq* queue : {a.tx.get(), b.rx.get()}) {
      if (defaults != 0) {
        EXPECT_EQ(next_entry(*queue).op_context, context(0));
      }
      EXPECT_EQ(next_entry(*queue).op_context, context(2));
    }
    const fi_msg too_short{nullptr, nullptr, 0, kPeer, context(3)};
    must(fi_recvmsg(b.ep(), &too_short, 0));
    must(fi_send(a.ep(), bytes.data(), 8, nullptr, kPeer, nullptr));
    EXPECT_EQ(b.received(FI_ETRUNC).op_context, context(3));
  }
}

TEST(RdmUnexpected, SenderWaitsPastTheLimitWhileOthersGoOn) {
  const ScopedVariable limit("NDVERBS_RDM_UNEXPECTED", "64k");
  const auto [a, b] = Nodes({.has_counters = true});
  const Node other;
  other.insert(b.name());
  constexpr std::size_t kCount = 200;
  const std::string message = pattern(kEagerLimit);
  const Log log([&] {
    for (std::size_t tag = 0; tag < kCount; ++tag) a.send(message, tag);
    b.peek(4);
    // Without the limit, each of these round trips would let more of the flood through.
    for (int round = 0; round < 50; ++round) deliver(other, b);
  });
  EXPECT_TRUE(log.has_one_warning({"NDVERBS_RDM_UNEXPECTED"}));
  EXPECT_LT(fi_cntr_read(a.sends.get()), 40U);
  for (std::size_t tag = 0; tag < kCount; ++tag) {
    std::string arrived = blank(message.size());
    b.receive(arrived, tag);
    b.received();
    ASSERT_TRUE(arrived == message);
    a.sent();
  }
}

TEST_F(RdmMessage, BadArgumentsAreRefusedAndLeaveNoEntry) {
  std::string bytes = blank(kEagerLimit + 1);
  const auto five = split(bytes, {1, 1, 1, 1});
  const fi_msg two{five.data(), nullptr, 2, kPeer};
  const fi_msg_tagged tagged{five.data(), nullptr, 1, kPeer, 0, 0, context(0)};
  const std::size_t too_long = a.info->ep_attr->max_msg_size + 1;
  EXPECT_EQ(fi_send(a.ep(), bytes.data(), 1, nullptr, 1, nullptr), -FI_EINVAL);
  EXPECT_EQ(fi_send(a.ep(), bytes.data(), 1, nullptr, FI_ADDR_UNSPEC, nullptr), -FI_EINVAL);
  EXPECT_EQ(fi_recv(a.ep(), bytes.data(), 1, nullptr, 1, nullptr), -FI_EINVAL);
  EXPECT_EQ(fi_send(a.ep(), bytes.data(), too_long, nullptr, kPeer, nullptr), -FI_EMSGSIZE);
  EXPECT_EQ(fi_inject(a.ep(), bytes.data(), bytes.size(), kPeer), -FI_EMSGSIZE);
  EXPECT_EQ(fi_sendv(a.ep(), five.data(), nullptr, 5, kPeer, nullptr), -FI_EINVAL);
  EXPECT_EQ(fi_recvv(a.ep(), five.data(), nullptr, 5, kPeer, nullptr), -FI_EINVAL);
  EXPECT_EQ(fi_sendmsg(a.ep(), &two, FI_FENCE), -FI_EBADFLAGS);
  EXPECT_EQ(fi_recvmsg(a.ep(), &two, FI_MULTI_RECV), -FI_EINVAL);
  EXPECT_EQ(fi_trecvmsg(a.ep(), &tagged, FI_CLAIM), -FI_EINVAL);
  EXPECT_EQ(fi_trecvmsg(a.ep(), &tagged, FI_DISCARD), -FI_EBADFLAGS);
  deliver(a, b);
  deliver(b, a);
}

}  // namespace
}  // namespace ndverbs::test
