#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>

#include "stress/end_pair.hpp"
#include "support/child.hpp"
#include "support/log.hpp"

namespace ndverbs::stress {
namespace {

// The child succeeds if `body` returns true. It ends by exit(), so that our handlers run.
template <class Body>
pid_t fork_child(Body body) {
  std::fflush(nullptr);
  const pid_t child = fork();
  if (child != 0) return child;
  alarm(20);
  std::exit(body() ? EXIT_SUCCESS : EXIT_FAILURE);
}

int status_of(pid_t child) {
  int status = -1;
  waitpid(child, &status, 0);
  return status;
}

TEST(Fork, ChildOfAProcessWithAConnectionIsToldWhyItCannotConnect) {
  if (test::delegated_to_child({{"NDVERBS_LOG_LEVEL", "warn"}})) return;
  EndPair ends;
  ends.connect();
  const pid_t child = fork_child([] {
    bool refused = false;
    const test::Log log([&] {
      try {
        EndPair().connect();
      } catch (const std::runtime_error&) {
        refused = true;
      }
    });
    return refused && log.has_line({"forked while an adapter was open"});
  });
  EXPECT_EQ(status_of(child), 0);
  ends.transfer(ends.client, ends.server, 1000);
}

TEST(Fork, ChildCannotPostOnItsParentsConnection) {
  EndPair ends;
  ends.connect();
  const pid_t child = fork_child([&] {
    Side& side = ends.client;
    return side.end->post(side.request(Operation::kSend, 0, 0, 1)) != PostResult::kTaken &&
           side.end->post(side.request(Operation::kReceive, 0, 0, 1)) != PostResult::kTaken;
  });
  EXPECT_EQ(status_of(child), 0);
}

TEST(Fork, ChildThatClosesEverythingLeavesTheParentsConnectionAlone) {
  // The child's closes free nothing, since the objects are its parent's.
  if (test::delegated_to_child({{"LSAN_OPTIONS", "detect_leaks=0"}})) return;
  auto ends = std::make_unique<EndPair>();
  ends->connect();
  ends->transfer(ends->client, ends->server, 1000);
  const pid_t child = fork_child([&] {
    ends->client.end->shut_down();
    ends.reset();
    return true;
  });
  EXPECT_EQ(status_of(child), 0);
  EXPECT_TRUE(ends->client.is_alive() && ends->server.is_alive());
  ends->transfer(ends->server, ends->client, EndPair::kLargest);
}

TEST(Fork, ChildDoesNotKeepTheParentsPort) {
  auto listener = listen("127.0.0.1");
  const std::uint16_t port = listener->port();
  const pid_t child = fork_child([] { return raise(SIGSTOP) == 0; });
  waitpid(child, nullptr, WUNTRACED);
  listener.reset();
  EXPECT_NO_THROW(listen("127.0.0.1", port));
  kill(child, SIGCONT);
  EXPECT_EQ(status_of(child), 0);
}

TEST(Fork, ChildWorksIfNothingIsOpen) {
  if (test::delegated_to_child({})) return;
  listen("127.0.0.1").reset();
  const pid_t child = fork_child([] {
    EndPair ends;
    ends.connect();
    ends.transfer(ends.client, ends.server, 1000);
    return true;
  });
  EXPECT_EQ(status_of(child), 0);
}

}  // namespace
}  // namespace ndverbs::stress
