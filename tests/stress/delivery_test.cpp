#include "stress/delivery.hpp"

#include <gtest/gtest.h>

#include <future>
#include <sstream>

#include "stress/program.hpp"
#include "support/child.hpp"

namespace ndverbs::stress {
namespace {

TEST(RandomDelivery, IsWholeAndInOrderWhereverTheSenderLeaves) {
  for (const std::uint32_t seed : seeds(2)) {
    SCOPED_TRACE("NDVERBS_TEST_SEED=" + std::to_string(seed));
    const Delivery delivery(seed);
    const auto server = listen("127.0.0.1");
    auto sender = std::async(std::launch::async, send_all, delivery, "127.0.0.1", server->port(),
                             seed % 4 < 2 ? Leaving::kDisconnect : Leaving::kClose);
    EXPECT_NO_THROW(receive_all(delivery, *server));
    EXPECT_NO_THROW(sender.get());
  }
}

TEST(DeliveryAtExit, IsWholeAndInOrderWhereverTheSenderExits) {
  // Each RoCE process needs an address of its own.
  const bool roce = os::environment_variable("NDVERBS_SOFT") == "roce";
  const char* const host = roce ? "127.0.0.2" : "127.0.0.1";
  if (const auto argument = test::child_argument()) {
    std::uint32_t seed = 0;
    std::uint16_t port = 0;
    std::istringstream(*argument) >> seed >> port;
    send_all(Delivery(seed), host, port, Leaving::kExit);
  }
  for (const std::uint32_t seed : seeds(8)) {
    SCOPED_TRACE("NDVERBS_TEST_SEED=" + std::to_string(seed));
    const auto server = listen(host);
    const auto sender =
        test::start_child(std::to_string(seed) + " " + std::to_string(server->port()));
    EXPECT_NO_THROW(receive_all(Delivery(seed), *server));
    EXPECT_EQ(sender->wait(), 0);
  }
}

}  // namespace
}  // namespace ndverbs::stress
