#include <gtest/gtest.h>

#include <chrono>
#include <thread>

#include "fabric/fixture/connection.hpp"

namespace ndverbs::test {
namespace {

constexpr ssize_t kUserEventSize = sizeof(fi_eq_entry);

void write_user_event(fid_eq& queue, std::uint64_t number) {
  const fi_eq_entry entry{&queue.fid, context(number), number};
  EXPECT_EQ(fi_eq_write(&queue, FI_NOTIFY, &entry, sizeof entry, 0), kUserEventSize);
}

TEST(EventQueue, EmptyQueueSaysTryAgain) {
  const Host host;
  fi_eq_entry entry{};
  fi_eq_err_entry failure{};
  std::uint32_t kind = 0;
  EXPECT_EQ(fi_eq_read(host.eq.get(), &kind, &entry, sizeof entry, 0), -FI_EAGAIN);
  EXPECT_EQ(fi_eq_readerr(host.eq.get(), &failure, 0), -FI_EAGAIN);
  const auto start = std::chrono::steady_clock::now();
  EXPECT_EQ(fi_eq_sread(host.eq.get(), &kind, &entry, sizeof entry, 60, 0), -FI_EAGAIN);
  EXPECT_GE(std::chrono::steady_clock::now() - start, std::chrono::milliseconds(40));
}

TEST(EventQueue, WrittenEventsComeBackInOrderAndPeekLeavesThem) {
  const Host host;
  for (std::uint64_t number = 0; number < 2000; ++number) {
    write_user_event(*host.eq, number);
  }
  for (std::uint64_t number = 0; number < 2000; ++number) {
    for (const std::uint64_t flags : {std::uint64_t{FI_PEEK}, std::uint64_t{0}}) {
      fi_eq_entry entry{};
      std::uint32_t kind = FI_SHUTDOWN;
      ASSERT_EQ(fi_eq_read(host.eq.get(), &kind, &entry, sizeof entry, flags), kUserEventSize);
      ASSERT_EQ(kind, FI_NOTIFY);
      ASSERT_EQ(entry.data, number);
    }
  }
  EXPECT_TRUE(stays_empty(*host.eq));
}

TEST(EventQueue, WriteWakesAnEndlessWait) {
  const Host host;
  const std::jthread writer([&] {
    EXPECT_TRUE(stays_empty(*host.rx));  // Gives the reader time to block.
    write_user_event(*host.eq, 1);
  });
  fi_eq_entry entry{};
  std::uint32_t kind = 0;
  EXPECT_EQ(fi_eq_sread(host.eq.get(), &kind, &entry, sizeof entry, -1, 0), kUserEventSize);
}

TEST(EventQueue, TooSmallABufferLosesNoEvent) {
  const Listener listener;
  Side client(listener.address());
  client.connect("kept");
  char byte = 0;
  std::uint32_t kind = 0;
  EXPECT_EQ(fi_eq_sread(listener.eq.get(), &kind, &byte, 1, kTimeoutMs, 0), -FI_ETOOSMALL);
  EXPECT_EQ(listener.next_request().data, "kept");
}

TEST(EventQueue, PollingAloneMakesAConnection) {
  const auto poll = [](fid_eq& queue, fi_eq_cm_entry& entry) {
    std::uint32_t kind = 0;
    while (fi_eq_read(&queue, &kind, &entry, sizeof entry, 0) == -FI_EAGAIN) {
      std::this_thread::yield();
    }
    return kind;
  };
  const Listener listener;
  Side client(listener.address());
  client.connect();
  fi_eq_cm_entry entry{};
  ASSERT_EQ(poll(*listener.eq, entry), FI_CONNREQ);
  Side server{Info(entry.info)};
  server.accept();
  EXPECT_EQ(poll(*client.eq, entry), FI_CONNECTED);
  EXPECT_EQ(poll(*server.eq, entry), FI_CONNECTED);
}

TEST(EventQueue, IsNeededToListenOrConnect) {
  const Listener listener;
  const Host host(peer_info(loopback(), listener.address().port));
  Fid<fid_pep> pep;
  must(fi_passive_ep(host.fabric.get(), listener.info.get(), Out(pep), nullptr));
  EXPECT_EQ(fi_listen(pep.get()), -FI_ENOEQ);

  Fid<fid_ep> ep;
  must(fi_endpoint(host.domain.get(), host.info.get(), Out(ep), nullptr));
  must(fi_ep_bind(ep.get(), &host.tx->fid, FI_TRANSMIT | FI_RECV));
  EXPECT_EQ(fi_connect(ep.get(), host.info->dest_addr, nullptr, 0), -FI_ENOEQ);
}

}  // namespace
}  // namespace ndverbs::test
