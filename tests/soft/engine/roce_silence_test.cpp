// How long a RoCE connection waits for a peer that says nothing.
#include "soft/engine/roce_rig.hpp"

namespace ndverbs::test {
namespace {

using namespace std::chrono_literals;

// Gives the time of the fault. The peer is seen to be stopped until `seen_until`.
soft::Duration wait_out_silence(RoceRig& rig, soft::Duration seen_until) {
  while (rig.connection.fault() == roce::Fault::kNone) {
    rig.output();
    rig.now = rig.connection.deadline();
    if (rig.connection.is_unanswered(rig.now)) {
      rig.connection.on_peer_stopped(std::min(rig.now, soft::Time{} + seen_until));
    }
    rig.connection.on_deadline(rig.now);
  }
  return rig.now - soft::Time{};
}

TEST(RoceSilence, AStoppedPeerIsGivenUpWhenItsHostFallsSilentOrAfterAnHour) {
  for (const bool busy : {false, true}) {
    for (const auto& [seen_until, end] : {std::pair(0min, 1min), {10min, 11min}, {600min, 61min}}) {
      RoceRig rig;
      if (busy) rig.send(1, {});
      EXPECT_EQ(std::chrono::round<std::chrono::minutes>(wait_out_silence(rig, seen_until)), end);
      EXPECT_EQ(rig.connection.fault(), roce::Fault::kPeerSilent);
    }
  }
}

TEST(RoceSilence, TheTimeThatWeStoodStillDoesNotCount) {
  RoceRig rig;
  rig.send(1, {});
  const Datagrams sent = rig.output();
  rig.now += 10min;
  rig.connection.on_deadline(rig.now);
  EXPECT_EQ(rig.connection.fault(), roce::Fault::kNone);
  EXPECT_EQ(rig.output(), sent);
}

}  // namespace
}  // namespace ndverbs::test
