#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>

#include "stress/link.hpp"
#include "support/child.hpp"
#include "support/log.hpp"

namespace ndverbs::stress {
namespace {

// The body's answer is the child's verdict. It ends by exit(), so that our handlers run.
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
  Link link;
  link.connect();
  const pid_t child = fork_child([] {
    bool refused = false;
    const test::Log log([&] {
      try {
        Link().connect();
      } catch (const std::runtime_error&) {
        refused = true;
      }
    });
    return refused && log.has_line({"forked while an adapter was open"});
  });
  EXPECT_EQ(status_of(child), 0);
  link.transfer(link.client, link.server, 1000);
}

TEST(Fork, ChildCannotPostOnItsParentsConnection) {
  Link link;
  link.connect();
  const pid_t child = fork_child([&] {
    Side& side = link.client;
    return side.end->post(side.request(Operation::kSend, 0, 0, 1)) != Posted::kTaken &&
           side.end->post(side.request(Operation::kReceive, 0, 0, 1)) != Posted::kTaken;
  });
  EXPECT_EQ(status_of(child), 0);
}

TEST(Fork, ChildThatClosesEverythingLeavesTheParentsConnectionAlone) {
  // The child's closes free nothing, since the objects are its parent's.
  if (test::delegated_to_child({{"LSAN_OPTIONS", "detect_leaks=0"}})) return;
  auto link = std::make_unique<Link>();
  link->connect();
  link->transfer(link->client, link->server, 1000);
  const pid_t child = fork_child([&] {
    link->client.end->shut_down();
    link.reset();
    return true;
  });
  EXPECT_EQ(status_of(child), 0);
  EXPECT_TRUE(link->client.is_alive() && link->server.is_alive());
  link->transfer(link->server, link->client, Link::kLargest);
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
    Link link;
    link.connect();
    link.transfer(link.client, link.server, 1000);
    return true;
  });
  EXPECT_EQ(status_of(child), 0);
}

}  // namespace
}  // namespace ndverbs::stress
