// A program that leaves its connection requests waiting. The callers speak iWARP.
#include <gtest/gtest.h>

#include <vector>

#include "stress/end_pair.hpp"
#include "support/log.hpp"
#include "support/tcp.hpp"

namespace ndverbs::stress {
namespace {

using namespace std::string_view_literals;
using test::TcpSocket;

constexpr std::string_view kRequest = "MPA ID Req Frame\x00\x01\x00\x00"sv;
constexpr char kRejected = 0x20;

// The socket will close with a reset, so that its port is free at once.
TcpSocket call(const Server& server) {
  TcpSocket caller = TcpSocket::connected_to(std::to_string(server.port()));
  const linger reset{1, 0};
  setsockopt(caller.handle(), SOL_SOCKET, SO_LINGER, &reset, sizeof reset);
  caller.write(kRequest);
  return caller;
}

// A request outlives its caller, so few descriptors are needed. It is dropped only if the caller
// has left before the library takes it, which is why the calls are not counted.
void call_until_one_is_answered(const Server& server) {
  for (;;) {
    std::vector<TcpSocket> callers;
    while (callers.size() < 200) callers.push_back(call(server));
    if (test::becomes_readable(callers.front().handle(), 10)) return;
  }
}

TEST(Backlog, PastItsLimitCallersAreRejectedWithOneWarningUntilTheProgramCatchesUp) {
  const auto server = listen("127.0.0.1");
  const test::Log log([&] {
    call_until_one_is_answered(*server);
    // Callers are taken in order, so none is on its way once this one has its answer.
    const std::string reply = call(*server).read(kRequest.size());
    ASSERT_TRUE(reply.starts_with("MPA ID Rep Frame"));
    EXPECT_TRUE(reply.at(16) & kRejected);
  });
  EXPECT_EQ(log.lines_with({"warn", "rejecting connection requests: 16384 are"}).size(), 1U);

  int pending = 0;
  while (server->drop_request()) ++pending;
  EXPECT_EQ(pending, 16384);

  const TcpSocket next = call(*server);
  await("a request", [&] { return server->drop_request(); });
}

}  // namespace
}  // namespace ndverbs::stress
