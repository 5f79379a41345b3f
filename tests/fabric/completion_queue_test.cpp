#include <gtest/gtest.h>

#include <array>
#include <chrono>
#include <cstring>
#include <set>
#include <thread>

#include "fabric/fixture/connection.hpp"

namespace ndverbs::test {
namespace {

TEST(CompletionQueue, EachFormatFillsItsOwnSizeAndNoMore) {
  for (const auto& [format, size] : {std::pair{FI_CQ_FORMAT_UNSPEC, sizeof(fi_cq_entry)},
                                     {FI_CQ_FORMAT_CONTEXT, sizeof(fi_cq_entry)},
                                     {FI_CQ_FORMAT_MSG, sizeof(fi_cq_msg_entry)},
                                     {FI_CQ_FORMAT_DATA, sizeof(fi_cq_data_entry)},
                                     {FI_CQ_FORMAT_TAGGED, sizeof(fi_cq_tagged_entry)}}) {
    SCOPED_TRACE(format);
    Pair pair({.format = format});
    for (std::size_t number = 0; number < 3; ++number) {
      pair.server.post_receive(100, number);
      pair.client.post_send(pattern(10 + number));
    }
    for (std::size_t number = 0; number < 3; ++number) {
      await_success(*pair.client.tx);
    }
    pair.client.ep.reset();
    await_event(*pair.server.eq, FI_SHUTDOWN);  // By now all three have arrived.

    std::string bytes = blank(3 * size);
    ASSERT_EQ(fi_cq_read(pair.server.rx.get(), bytes.data(), 2), 2);
    EXPECT_EQ(bytes.substr(2 * size), blank(size));
    ASSERT_EQ(fi_cq_read(pair.server.rx.get(), &bytes[2 * size], 1), 1);
    for (std::size_t number = 0; number < 3; ++number) {
      const fi_cq_tagged_entry expected{
          context(number), FI_MSG | FI_RECV, 10 + number, nullptr, 0, 0};
      EXPECT_EQ(std::memcmp(&bytes[number * size], &expected, size), 0) << "entry " << number;
    }
  }
}

TEST(CompletionQueue, PollingAloneMovesData) {
  Pair pair({.wait = FI_WAIT_NONE});
  for (const std::size_t size : {64U, 2U << 20U}) {
    const Buffer& target = pair.server.post_receive(size);
    pair.client.post_send(pattern(size));
    EXPECT_EQ(poll_completion(*pair.server.rx).len, size);
    EXPECT_EQ(poll_completion(*pair.client.tx).err, 0);
    EXPECT_TRUE(target.view() == pattern(size));
  }
}

TEST(CompletionQueue, EmptyQueueSaysTryAgain) {
  const Host host;
  fi_cq_err_entry entry{};
  EXPECT_EQ(fi_cq_read(host.rx.get(), &entry, 1), -FI_EAGAIN);
  EXPECT_EQ(fi_cq_read(host.rx.get(), nullptr, 0), -FI_EAGAIN);
  EXPECT_EQ(fi_cq_readerr(host.rx.get(), &entry, 0), -FI_EAGAIN);
  EXPECT_EQ(fi_cq_sread(host.rx.get(), &entry, 1, nullptr, 0), -FI_EAGAIN);
}

TEST(CompletionQueue, SreadWaitsOutItsTimeout) {
  const Pair pair;
  fi_cq_msg_entry entry{};
  const auto start = std::chrono::steady_clock::now();
  EXPECT_EQ(fi_cq_sread(pair.server.rx.get(), &entry, 1, nullptr, 60), -FI_EAGAIN);
  EXPECT_GE(std::chrono::steady_clock::now() - start,
            std::chrono::milliseconds(40));  // Windows ticks every 16 ms.
}

TEST(CompletionQueue, MessageWakesAnEndlessWait) {
  Pair pair;
  pair.server.post_receive(8, 3);
  const std::jthread sender([&] {
    EXPECT_TRUE(stays_empty(*pair.client.rx));  // Gives the reader time to block.
    pair.client.post_send("wake up");
  });
  std::array<fi_cq_msg_entry, 4> entries{};
  EXPECT_EQ(fi_cq_sread(pair.server.rx.get(), entries.data(), entries.size(), nullptr, -1), 1);
  EXPECT_EQ(entries[0].op_context, context(3));
}

TEST(CompletionQueue, CloseOnAnotherThreadWakesAnEndlessWait) {
  Pair pair;
  pair.server.post_receive(8);
  const std::jthread closer([&] {
    EXPECT_TRUE(stays_empty(*pair.client.rx));
    pair.server.ep.reset();
  });
  fi_cq_msg_entry entry{};
  EXPECT_EQ(fi_cq_sread(pair.server.rx.get(), &entry, 1, nullptr, -1), -FI_EAVAIL);
}

TEST(CompletionQueue, SignalEndsOneWaitWhetherItComesBeforeOrDuring) {
  Pair pair;
  fid_cq* queue = pair.server.rx.get();
  fi_cq_msg_entry entry{};
  must(fi_cq_signal(queue));
  EXPECT_EQ(fi_cq_sread(queue, &entry, 1, nullptr, -1), -FI_EAGAIN);
  const std::jthread signaller([&] {
    EXPECT_TRUE(stays_empty(*pair.client.rx));
    EXPECT_EQ(fi_cq_signal(queue), 0);
  });
  EXPECT_EQ(fi_cq_sread(queue, &entry, 1, nullptr, -1), -FI_EAGAIN);
  expect_delivery(pair.client, pair.server, 1U << 20U);
}

TEST(CompletionQueue, ErrorBlocksTheQueueUntilItIsRead) {
  Pair pair;
  pair.server.post_receive(8, 0);
  pair.server.post_receive(8, 1);
  pair.client.post_send("fits");
  pair.client.post_send("does not fit");
  await_event(*pair.client.eq, FI_SHUTDOWN);
  std::array<fi_cq_msg_entry, 4> entries{};
  fid_cq* queue = pair.server.rx.get();
  EXPECT_EQ(fi_cq_sread(queue, entries.data(), entries.size(), nullptr, kTimeoutMs), 1);
  EXPECT_EQ(fi_cq_sread(queue, entries.data(), entries.size(), nullptr, kTimeoutMs), -FI_EAVAIL);
  EXPECT_EQ(fi_cq_read(queue, entries.data(), entries.size()), -FI_EAVAIL);
  fi_cq_err_entry failure{};
  EXPECT_EQ(fi_cq_readerr(queue, &failure, 0), 1);
  EXPECT_EQ(failure.op_context, context(1));
  EXPECT_EQ(failure.err_data_size, 0U);
  EXPECT_EQ(fi_cq_read(queue, entries.data(), entries.size()), -FI_EAGAIN);
}

TEST(CompletionQueue, StrerrorNamesNdStatuses) {
  Side side;
  must(fi_enable(side.ep.get()));
  side.post_receive(8);
  side.ep.reset();
  const int status = next_completion(*side.rx).prov_errno;
  EXPECT_EQ(static_cast<std::uint32_t>(status), 0xC0000120U);

  std::array<char, 200> text{};
  EXPECT_TRUE(std::string(fi_cq_strerror(side.rx.get(), status, nullptr, nullptr, 0))
                  .starts_with("ND_CANCELED"));
  fi_cq_strerror(side.rx.get(), status, nullptr, text.data(), 5);
  EXPECT_STREQ(text.data(), "ND_C");
  fi_cq_strerror(side.rx.get(), 0x41234567, nullptr, text.data(), text.size());
  EXPECT_NE(std::string(text.data()).find("41234567"), std::string::npos)
      << "a status without a name: " << text.data();
}

TEST(CompletionQueue, FailsToOpenWithUnsupportedAttributes) {
  const Host host;
  const auto open = [&](fi_cq_attr attributes) {
    Fid<fid_cq> queue;
    return fi_cq_open(host.domain.get(), &attributes, Out(queue), nullptr);
  };
  fi_cq_attr attributes{};
  attributes.wait_obj = FI_WAIT_MUTEX_COND;
  EXPECT_EQ(open(attributes), -FI_ENOSYS);
  attributes = {};
  attributes.format = static_cast<fi_cq_format>(FI_CQ_FORMAT_TAGGED + 1);
  EXPECT_LT(open(attributes), 0);
}

TEST(CompletionQueue, OneServesBothDirectionsAndLosesNothingWhenSmall) {
  constexpr std::size_t kEachWay = 100;
  const Listener listener;
  Side client(listener.address(), {.cq_size = 2});
  must(fi_endpoint(client.domain.get(), client.info.get(), Out(client.ep), nullptr));
  must(fi_ep_bind(client.ep.get(), &client.eq->fid, 0));
  must(fi_ep_bind(client.ep.get(), &client.tx->fid, FI_TRANSMIT | FI_RECV));
  Side server = establish(client, listener);
  for (std::size_t number = 0; number < kEachWay; ++number) {
    server.post_receive(8);
    client.post_receive(8, number);
    client.post_send("request", kEachWay + number);
    await_success(*server.rx);
    server.post_send("reply");
    await_success(*server.tx);
  }
  std::set<void*> seen;
  for (std::size_t number = 0; number < 2 * kEachWay; ++number) {
    seen.insert(await_success(*client.tx).op_context);
  }
  EXPECT_EQ(seen.size(), 2 * kEachWay);
}

}  // namespace
}  // namespace ndverbs::test
