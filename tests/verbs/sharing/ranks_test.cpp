// In each case the first rank to listen becomes the holder of UDP port 4791.
#include "verbs/sharing/rank.hpp"

namespace ndverbs::test {
namespace {

TEST_F(SharedAddress, TwoRanksCallEachOther) {
  for (const std::string host : {"127.0.0.1", "::1"}) {
    Rank holder;
    Rank other;
    ASSERT_EQ(holder.ask("listen " + host + " 7471"), "ok");
    ASSERT_EQ(other.ask("listen " + host + " 7472"), "ok");
    ASSERT_NO_FATAL_FAILURE(connect(other, holder, host + " 7471"));
    expect_echoes(other, holder);
    ASSERT_NO_FATAL_FAILURE(connect(holder, other, host + " 7472"));
    expect_echoes(holder, other);
    EXPECT_EQ(holder.exit(), 0);
    EXPECT_EQ(other.ask("await"), "RDMA_CM_EVENT_DISCONNECTED");
    EXPECT_EQ(other.exit(), 0);
  }
}

TEST_F(SharedAddress, APortBelongsToOneRankAtATime) {
  Rank holder;
  Rank other;
  ASSERT_EQ(holder.ask("listen 127.0.0.1 7471"), "ok");
  EXPECT_EQ(other.ask("listen 127.0.0.1 7471"), "in use");
  EXPECT_EQ(other.ask("listen 0.0.0.0 7471"), "in use");
  ASSERT_EQ(other.ask("listen-udp 127.0.0.1 7471"), "ok");
  EXPECT_EQ(holder.ask("listen-udp 127.0.0.1 7471"), "in use");
  ASSERT_EQ(holder.ask("close-listener"), "ok");
  EXPECT_EQ(other.ask("listen 0.0.0.0 7471"), "ok");
  EXPECT_EQ(holder.ask("listen 127.0.0.1 7471"), "in use");
  connect(holder, other, "127.0.0.1 7471");
  EXPECT_EQ(other.exit(), 0);
  EXPECT_EQ(holder.ask("listen 127.0.0.1 7471"), "ok");
  EXPECT_EQ(holder.exit(), 0);
}

TEST_F(SharedAddress, ConnectionsAndListenersOutliveTheHoldersExit) {
  Rank holder;
  Rank server;
  Rank client;
  ASSERT_EQ(holder.ask("listen 127.0.0.1 7471"), "ok");
  ASSERT_EQ(server.ask("listen 127.0.0.1 7472"), "ok");
  ASSERT_NO_FATAL_FAILURE(connect(client, server, "127.0.0.1 7472"));
  ASSERT_EQ(holder.exit(), 0);
  expect_echoes(client, server);
  ASSERT_NO_FATAL_FAILURE(connect(client, server, "127.0.0.1 7472"));
  expect_echoes(server, client);
  EXPECT_EQ(client.exit(), 0);
  EXPECT_EQ(server.exit(), 0);
}

TEST_F(SharedAddress, ADatagramServiceIsResolvedThroughTheHolder) {
  Rank holder;
  Rank server;
  Rank client;
  ASSERT_EQ(holder.ask("listen 127.0.0.1 7471"), "ok");
  ASSERT_EQ(server.ask("listen-udp 127.0.0.1 7471"), "ok");
  server.tell("answer-udp");
  EXPECT_EQ(client.ask("resolve 127.0.0.1 7471"), "ok");
  EXPECT_EQ(server.answer(), "ok");
  for (Rank* rank : {&client, &server, &holder}) EXPECT_EQ(rank->exit(), 0);
}

// The caller repeats its REQ after 100 ms, when the port no longer says whose it is.
TEST_F(SharedAddress, ARequestIsAcceptedAfterItsListenerHasClosed) {
  Rank holder;
  Rank server;
  Rank client;
  ASSERT_EQ(holder.ask("listen 127.0.0.1 7471"), "ok");
  ASSERT_EQ(server.ask("listen 127.0.0.1 7472"), "ok");
  ASSERT_EQ(client.ask("connect 127.0.0.1 7472"), "ok");
  ASSERT_EQ(server.ask("take-request"), "ok");
  ASSERT_EQ(server.ask("close-listener"), "ok");
  ASSERT_EQ(client.ask("await-nothing"), "ok");
  ASSERT_EQ(server.ask("accept"), "ok");
  EXPECT_EQ(client.ask("await"), "RDMA_CM_EVENT_ESTABLISHED");
  for (Rank* rank : {&client, &server, &holder}) EXPECT_EQ(rank->exit(), 0);
}

}  // namespace
}  // namespace ndverbs::test
