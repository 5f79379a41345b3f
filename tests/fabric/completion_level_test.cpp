// FI_TRANSMIT_COMPLETE and FI_DELIVERY_COMPLETE, and the flags that ask for a completion.
#include <gtest/gtest.h>

#include <array>

#include "fabric/fixture/iwarp_peer.hpp"
#include "support/log.hpp"

namespace ndverbs::test {
namespace {

constexpr std::array<std::uint64_t, 2> kLevels{FI_TRANSMIT_COMPLETE, FI_DELIVERY_COMPLETE};
constexpr std::uint64_t kTargetAccess = FI_REMOTE_READ | FI_REMOTE_WRITE;

// Posts a request on a new buffer of 500 bytes, with `call` being fi_writemsg or fi_readmsg.
ssize_t access_with(auto call, Side& side, const fi_rma_iov& remote, std::uint64_t flags,
                    std::size_t number) {
  Buffer& local = side.buffer(pattern(500, number), FI_READ | FI_WRITE);
  const iovec piece{local.data(), local.size()};
  void* descriptor = local.desc();
  const fi_msg_rma message{&piece, &descriptor, 1, 0, &remote, 1, context(number), 0};
  return call(side.ep.get(), &message, flags);
}

ssize_t send_with(Side& side, std::uint64_t flags, std::size_t number) {
  const fi_msg message{.context = context(number)};
  return fi_sendmsg(side.ep.get(), &message, flags);
}

Options with_default_flags(std::uint64_t flags, std::size_t depth = 0) {
  return {.hints = [=](fi_info& hints) {
    with_rma(hints);
    hints.tx_attr->op_flags = flags;
    hints.tx_attr->size = depth;
  }};
}

TEST(RemoteError, FailsAWriteThatHasALevel) {
  for (const std::uint64_t level : kLevels) {
    for (const bool is_default : {false, true}) {
      Pair pair(with_default_flags(is_default ? level : 0));
      fi_rma_iov remote = pair.server.buffer(500, kTargetAccess).remote();
      remote.key ^= 0x10101;
      if (is_default) {
        pair.client.post_write(pattern(500), remote, 3);
      } else {
        must(access_with(fi_writemsg, pair.client, remote, level, 3));
      }
      const fi_cq_err_entry entry = next_completion(*pair.client.tx);
      EXPECT_EQ(entry.op_context, context(3));
      EXPECT_EQ(entry.flags, FI_RMA | FI_WRITE);
      // On a card the confirming Read is a separate post, and the connection may end before it.
      const bool software =
          std::string_view(pair.client.info->domain_attr->name).starts_with("soft-");
      EXPECT_TRUE(entry.err == FI_EIO || (!software && entry.err == FI_ECANCELED)) << entry.err;
      await_event(*pair.client.eq, FI_SHUTDOWN);
      EXPECT_TRUE(stays_empty(*pair.client.tx));
    }
  }
}

TEST(RemoteError, FailsAVectorReadOnceWithItsCause) {
  Pair pair({.hints = with_rma});
  const fi_rma_iov remote = pair.server.buffer(30, FI_REMOTE_WRITE).remote();
  Pieces copy(*pair.client.domain, blank(30), {10, 10, 10}, FI_READ);
  must(fi_readv(pair.client.ep.get(), copy.iov(), copy.descs(), 3, 0, remote.addr, remote.key,
                context(1)));
  const fi_cq_err_entry entry = next_completion(*pair.client.tx);
  EXPECT_EQ(std::pair(entry.op_context, entry.err), std::pair(context(1), FI_EIO));
  EXPECT_TRUE(stays_empty(*pair.client.tx));
}

TEST(Levels, MixedRequestsCompleteOnceEachAndInOrderAtAnyDepth) {
  constexpr std::size_t kCount = 60;
  constexpr std::array<std::uint64_t, 5> kFlags{
      FI_DELIVERY_COMPLETE | FI_MORE, 0, FI_TRANSMIT_COMPLETE, 0, FI_TRANSMIT_COMPLETE | FI_MORE};
  for (const std::size_t depth : {1U, 2U, 3U, 64U}) {
    Pair pair(with_default_flags(0, depth));
    const fi_rma_iov remote = pair.server.buffer(500, kTargetAccess).remote();
    std::size_t completed = 0;
    const auto take_one = [&] {
      EXPECT_EQ(await_success(*pair.client.tx).op_context, context(completed++)) << depth;
    };
    for (std::size_t number = 0; number < kCount; ++number) {
      ssize_t result = 0;
      while ((result = access_with(fi_writemsg, pair.client, remote, kFlags[number % 5], number)) ==
             -FI_EAGAIN)
        take_one();
      must(result);
    }
    while (completed < kCount) take_one();
    EXPECT_TRUE(stays_empty(*pair.client.tx));
  }
}

TEST(IwarpLevels, DoNotWaitForALaterSendThatHasNoReceive) {
  Pair pair;
  for (int receive = 0; receive < 2; ++receive) pair.server.post_receive(1);
  must(send_with(pair.client, FI_DELIVERY_COMPLETE | FI_MORE, 0));
  must(send_with(pair.client, 0, 1));
  must(send_with(pair.client, 0, 2));
  EXPECT_EQ(await_success(*pair.client.tx).op_context, context(0));
}

TEST(Levels, ThatNoAdapterCanShowAreUnsupported) {
  Pair pair;
  for (const std::uint64_t level : {FI_MATCH_COMPLETE, FI_COMMIT_COMPLETE})
    EXPECT_EQ(send_with(pair.client, level, 0), -FI_EBADFLAGS);
  expect_delivery(pair.client, pair.server);
}

TEST(SelectiveCompletion, DefaultOfFiCompletionHoldsForCallsWithFlagsToo) {
  Options options = with_default_flags(FI_COMPLETION);
  options.bind_flags = FI_SELECTIVE_COMPLETION;
  Pair pair(options);
  must(
      access_with(fi_writemsg, pair.client, pair.server.buffer(500, kTargetAccess).remote(), 0, 1));
  EXPECT_EQ(await_success(*pair.client.tx).op_context, context(1));
}

TEST(SelectiveCompletion, LevelOnAReadAsksForACompletion) {
  Pair pair({.hints = with_rma, .bind_flags = FI_SELECTIVE_COMPLETION});
  const fi_rma_iov remote = pair.server.buffer(500, kTargetAccess).remote();
  must(access_with(fi_readmsg, pair.client, remote, 0, 0));
  for (const std::uint64_t level : kLevels) {
    must(access_with(fi_readmsg, pair.client, remote, level, 1));
    EXPECT_EQ(await_success(*pair.client.tx).op_context, context(1));
  }
}

// Our accepting end, past the first-send rule, with a scripted peer that answers only when told to.
struct ScriptedPeer {
  explicit ScriptedPeer(const Options& options = {}, int read_depth = 16)
      : listener(local_info(options.hints)),
        peer(listener, with_length(""), read_depth),
        side(listener.next_request().info) {
    must(fi_enable(side.ep.get()));
    side.post_receive(1);
    side.accept();
    peer.read_mpa_frame();
    peer.send_message("x");
    await_event(*side.eq, FI_CONNECTED);
    await_success(*side.rx);
  }

  // Posts a Write, and returns the Read Request that follows it.
  IwarpPeer::Fpdu write_with(std::uint64_t flags, std::size_t number) {
    must(access_with(fi_writemsg, side, {0, 500, 1}, flags, number));
    EXPECT_EQ(peer.read_fpdu().value().opcode, IwarpPeer::kWrite);
    IwarpPeer::Fpdu read = peer.read_fpdu().value();
    EXPECT_EQ(read.opcode, IwarpPeer::kReadRequest);
    return read;
  }

  Listener listener;
  IwarpPeer peer;
  Side side;
};

TEST(IwarpLevels, WriteWithALevelCompletesOnlyWhenThePeerAnswersARead) {
  ScriptedPeer scripted({.hints = with_rma});
  for (const std::uint64_t level : kLevels) {
    const IwarpPeer::Fpdu read = scripted.write_with(level, 1);
    EXPECT_EQ(read.payload.substr(12, 4), big_endian(0, 4));
    EXPECT_TRUE(stays_empty(*scripted.side.tx));
    scripted.peer.answer(read);
    const fi_cq_err_entry entry = await_success(*scripted.side.tx);
    EXPECT_EQ(entry.op_context, context(1));
    EXPECT_EQ(entry.flags, FI_RMA | FI_WRITE);
  }
}

TEST(IwarpLevels, BytesThatSiwPutsInTheAnswerAreIgnored) {
  ScriptedPeer scripted({.hints = with_rma});
  scripted.peer.answer(scripted.write_with(FI_DELIVERY_COMPLETE, 1), std::string(200, 's'));
  EXPECT_EQ(await_success(*scripted.side.tx).op_context, context(1));
}

TEST(IwarpLevels, SendWithALevelToSiwWaitsForTcpWhereTheSystemReportsThat) {
  ScriptedPeer scripted;
  must(send_with(scripted.side, FI_DELIVERY_COMPLETE, 1));
  EXPECT_EQ(scripted.peer.read_fpdu().value().opcode, IwarpPeer::kSend);
  // Wine does not report TCP's acknowledgements, so there a Read confirms the Send.
  if (os::kWindows) scripted.peer.answer(scripted.peer.read_fpdu().value());
  EXPECT_EQ(await_success(*scripted.side.tx).op_context, context(1));
}

TEST(IwarpLevels, DefaultLevelLeavesTheQueueItsSizeAndACloseCancelsWhatWaits) {
  ScriptedPeer scripted(with_default_flags(FI_TRANSMIT_COMPLETE, 8));
  for (std::size_t number = 0; number < 8; ++number)
    scripted.side.post_write(pattern(500), {0, 500, 1}, number);
  EXPECT_TRUE(stays_empty(*scripted.side.tx));
  scripted.side.ep.reset();
  expect_cancelled(*scripted.side.tx, 0, 8);
}

TEST(IwarpLevels, LevelIsUnsupportedIfThePeerTakesNoReads) {
  ScriptedPeer scripted({}, 0);
  const Log log([&] {
    for (const std::uint64_t level : kLevels)
      EXPECT_EQ(send_with(scripted.side, level, 0), -FI_EOPNOTSUPP);
  });
  EXPECT_TRUE(log.has_one_warning({"0 RDMA reads"}));
  must(send_with(scripted.side, 0, 1));
  EXPECT_EQ(await_success(*scripted.side.tx).op_context, context(1));
}

}  // namespace
}  // namespace ndverbs::test
