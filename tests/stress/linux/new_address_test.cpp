#include <gtest/gtest.h>

#include "stress/end_pair.hpp"
#include "support/child.hpp"
#include "support/linux/private_network.hpp"

namespace ndverbs::stress {
namespace {

TEST(NewAddress, IsFoundAfterOthersHaveBeenUsed) {
  if (test::delegated_to_child({})) return;
  const test::PrivateNetwork network;
  const char* host = test::PrivateNetwork::kOurHost;
  EndPair().connect();
  EXPECT_THROW(listen(host), std::runtime_error);

  network.add_empty_link();
  const auto server = listen("0.0.0.0");
  EndPair ends;
  ends.client.end = make_client(host, server->port(), ends.client.memory);
  ends.client.end->start();
  await("a request", [&] { return server->take_request(ends.server.memory) != nullptr; });

  network.ip("address add 192.0.2.5/24 dev ours");
  EXPECT_NO_THROW(listen("192.0.2.5"));
  network.ip("address delete 192.0.2.5/24 dev ours");
  network.ip("address add 192.0.2.6/24 dev ours");
  EXPECT_NO_THROW(listen("192.0.2.6"));
  EXPECT_THROW(listen("192.0.2.5"), std::runtime_error);
}

}  // namespace
}  // namespace ndverbs::stress
