#include <gtest/gtest.h>

#include <cstdlib>

#include "stress/link.hpp"
#include "support/child.hpp"

namespace ndverbs::stress {
namespace {

TEST(Exit, IsCleanWithConnectionsOpenAndWorkInFlight) {
  if (test::delegated_to_child({})) return;
  constexpr std::size_t kSize = 4 << 20;
  Link link(kSize);
  link.connect();
  ASSERT_EQ(link.server.end->post(link.server.request(Operation::kReceive, 1, 0, kSize)),
            Posted::kTaken);
  for (const Operation operation : {Operation::kSend, Operation::kWrite, Operation::kRead}) {
    ASSERT_EQ(link.client.end->post(link.client.request(operation, 1, 0, kSize, &link.server)),
              Posted::kTaken);
  }
  std::exit(EXIT_SUCCESS);
}

}  // namespace
}  // namespace ndverbs::stress
