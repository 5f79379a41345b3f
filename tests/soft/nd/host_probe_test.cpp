#include "os/host_probe.hpp"

#include <thread>

#include "soft/nd/client.hpp"

namespace ndverbs::test {
namespace {

// SilentHosts uses this probe to tell a stopped peer from a dead host.
TEST(HostProbe, IsAnsweredOnceEachTime) {
  const Host sockets_started;
  for (const char* name : {"127.0.0.1", "::1"}) {
    const os::SocketAddress host = address_of(name);
    os::HostProbe probe;
    for (int round = 0; round < 2; ++round) {
      EXPECT_FALSE(probe.take_answer());
      ASSERT_EQ(probe.send(host, host), os::SocketError::kNone);
      const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(20);
      while (!probe.take_answer()) {
        ASSERT_LT(std::chrono::steady_clock::now(), deadline) << name;
        std::this_thread::yield();
      }
    }
  }
}

}  // namespace
}  // namespace ndverbs::test
