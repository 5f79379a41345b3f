// Wine has one loopback address and one user, and may keep the socket of a process that is killed.
#include <unistd.h>

#include <array>

#include "verbs/sharing/rank.hpp"

namespace ndverbs::test {
namespace {

TEST_F(SharedAddress, EightRanksGoOnWhenTheHolderIsKilledInMidTransfer) {
  std::array<Rank, 8> ranks;
  const Rank outsider;
  for (std::size_t i = 0; i < ranks.size(); ++i) {
    ASSERT_EQ(ranks[i].ask("listen 127.0.0.1 " + std::to_string(7470 + i)), "ok");
  }
  ASSERT_EQ(outsider.ask("listen 127.0.0.2 7470"), "ok");
  const std::tuple<const Rank&, const Rank&, std::string> links[] = {
      {ranks[1], ranks[2], "127.0.0.1 7472"},
      {ranks[3], ranks[4], "127.0.0.1 7474"},
      {ranks[5], ranks[6], "127.0.0.1 7476"},
      {ranks[7], outsider, "127.0.0.2 7470"}};
  for (const auto& [caller, listener, place] : links) {
    ASSERT_NO_FATAL_FAILURE(connect(caller, listener, place));
  }
  for (const auto& [caller, listener, place] : links) {
    listener.tell("echo");
    ASSERT_EQ(caller.ask("drive"), "ok");
  }
  ranks[0].process().kill();
  for (const auto& [caller, listener, place] : links) {
    EXPECT_EQ(caller.ask("stop"), "ok") << place;
    EXPECT_EQ(listener.answer(), "ok") << place;
  }
  ASSERT_EQ(ranks[1].ask("listen 127.0.0.1 7470"), "ok");
  connect(ranks[2], ranks[1], "127.0.0.1 7470");
}

TEST_F(SharedAddress, RanksThatStartTogetherAllGetTheAddress) {
  const std::array<Rank, 8> ranks;
  for (const Rank& rank : ranks) rank.tell("listen 127.0.0.1 0");
  for (const Rank& rank : ranks) EXPECT_EQ(rank.answer(), "ok");
}

TEST_F(SharedAddress, APeerOutlastsAPortThatIsClosedBetweenTwoHolders) {
  Rank holder;
  Rank successor;
  const Rank outsider;
  ASSERT_EQ(holder.ask("listen 127.0.0.1 7471"), "ok");
  ASSERT_EQ(outsider.ask("listen 127.0.0.2 7471"), "ok");
  ASSERT_NO_FATAL_FAILURE(connect(successor, outsider, "127.0.0.2 7471"));
  ASSERT_EQ(successor.ask("receive"), "ok");
  successor.process().freeze();
  holder.process().kill();
  ASSERT_EQ(outsider.ask("send"), "ok");
  EXPECT_EQ(outsider.ask("pending"), "ok");
  successor.process().thaw();
  EXPECT_EQ(outsider.ask("sent"), "ok");
}

class OtherUser : public SharedAddress {
 protected:
  static constexpr uid_t kNobody = 65534;
  static constexpr const char* kVariable = "NDVERBS_TEST_OTHER_USER";

  void SetUp() override {
    if (os::environment_variable(kVariable)) {
      ASSERT_EQ(seteuid(kNobody), 0);
    }
    SharedAddress::SetUp();
    if (seteuid(kNobody) != 0) GTEST_SKIP() << "there is no other user to become";
    ASSERT_EQ(seteuid(getuid()), 0);
  }

  static Rank other_users_rank() {
    const ScopedVariable other(kVariable, "1");
    // LeakSanitizer cannot look into a process that has changed its user.
    const ScopedVariable leaks("LSAN_OPTIONS", "detect_leaks=0");
    return {};
  }
};

TEST_F(OtherUser, IsRefusedAndRefusesUs) {
  Rank ours;
  Rank theirs = other_users_rank();
  ASSERT_EQ(ours.ask("listen 127.0.0.1 7471"), "ok");
  EXPECT_EQ(theirs.ask("listen 127.0.0.1 7472"), "in use by another user");
  ASSERT_EQ(theirs.ask("listen 127.0.0.2 7471"), "ok");
  EXPECT_EQ(ours.ask("listen 127.0.0.2 7472"), "in use by another user");
  EXPECT_EQ(theirs.exit(), 0);
  EXPECT_EQ(ours.exit(), 0);
}

}  // namespace
}  // namespace ndverbs::test
