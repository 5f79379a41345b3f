#include "rdm/handshake.hpp"

#include <gtest/gtest.h>

namespace ndverbs::rdm {
namespace {

os::SocketAddress address_of(const char* host, std::uint16_t port) {
  std::string error;
  return os::resolve({.node = host, .numeric = true}, error).at(0).with_port(port);
}

Answer answer_at_a_server(const Existing& existing, std::uint32_t process_id) {
  return answer_to({.process_id = process_id}, address_of("192.0.2.1", 1),
                   address_of("192.0.2.2", 1), existing);
}

TEST(Handshake, TheHigherAddressWinsACrossing) {
  // Each pair would be ordered the other way by little-endian numbers, or by its ports.
  const std::pair<os::SocketAddress, os::SocketAddress> pairs[]{
      {address_of("192.0.2.200", 9), address_of("198.51.100.1", 1)},
      {address_of("192.0.2.1", 0x01FF), address_of("192.0.2.1", 0x0200)},
      {address_of("2001:db8::1:ff", 9), address_of("2001:db8::2:0", 1)}};
  const Existing connecting{Existing::State::kConnecting};
  for (const auto& [lower, higher] : pairs) {
    EXPECT_EQ(answer_to({}, lower, higher, connecting), Answer::kReplace) << lower.text();
    EXPECT_EQ(answer_to({}, higher, lower, connecting), Answer::kRejectAsDuplicate) << lower.text();
  }
}

TEST(Handshake, ANewPeerIsAccepted) { EXPECT_EQ(answer_at_a_server({}, 5), Answer::kAccept); }

TEST(Handshake, OurOwnRequestIsAcceptedBesideItself) {
  const os::SocketAddress own = address_of("192.0.2.1", 1);
  EXPECT_EQ(answer_to({}, own, own, {Existing::State::kConnecting}), Answer::kAcceptBeside);
}

TEST(Handshake, OnlyARestartedPeerReplacesItsConnection) {
  constexpr auto kConnected = Existing::State::kAcceptingOrConnected;
  EXPECT_EQ(answer_at_a_server({kConnected, 5}, 5), Answer::kRejectAsDuplicate);
  EXPECT_EQ(answer_at_a_server({kConnected, 5}, 6), Answer::kReplace);
  EXPECT_EQ(answer_at_a_server({kConnected, 0}, 0), Answer::kReplace);
}

TEST(Handshake, VersionsAndTheEagerLimitMustAgree) {
  EXPECT_TRUE(is_compatible({.flow_control = FlowControl::kOff, .receive_depth = 1}));
  for (std::size_t index = 0; index < ConnectData::kVersions.size(); ++index) {
    ConnectData request;
    ++request.versions[index];
    EXPECT_FALSE(is_compatible(request));
  }
  EXPECT_FALSE(is_compatible({.eager_limit = 8192}));
  EXPECT_FALSE(is_compatible({.queue_pair = 1}));
}

}  // namespace
}  // namespace ndverbs::rdm
