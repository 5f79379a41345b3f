#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>

#include "stress/end_pair.hpp"
#include "support/child.hpp"
#include "support/tcp.hpp"

namespace ndverbs::stress {
namespace {

TEST(Exit, IsCleanWithConnectionsOpenAndWorkInFlight) {
  if (test::delegated_to_child({})) return;
  constexpr std::size_t kSize = 4 << 20;
  EndPair ends(kSize);
  ends.connect();
  ASSERT_EQ(ends.server.end->post(ends.server.request(Operation::kReceive, 1, 0, kSize)),
            PostResult::kTaken);
  for (const Operation operation : {Operation::kSend, Operation::kWrite, Operation::kRead}) {
    ASSERT_EQ(ends.client.end->post(ends.client.request(operation, 1, 0, kSize, &ends.server)),
              PostResult::kTaken);
  }
  std::exit(EXIT_SUCCESS);
}

using namespace std::chrono_literals;

// kExitBytes is more than the peer's TCP buffers unread, and less than ours buffers unsent.
constexpr std::size_t kExitMessage = 64 << 10;
constexpr std::size_t kExitBytes = kDepth * kExitMessage;

// Runs a case's other processes. Each takes its steps as we write to its control socket.
class ExitWithPeer : public testing::Test {
 protected:
  struct Child {
    std::unique_ptr<test::Process> process;
    test::TcpSocket control;
  };

  ExitWithPeer() {
    if (const auto argument = test::child_argument()) play(*argument);
  }

  static bool is_iwarp() { return os::environment_variable("NDVERBS_SOFT") == "iwarp"; }

  // RoCE needs an address for each process, and a caller has 127.0.0.1.
  static const char* host() { return is_iwarp() ? "127.0.0.1" : "127.0.0.2"; }

  Child start(char part, const test::Environment& environment = {}) {
    auto process = test::start_child(part + control_listener_.port(), environment);
    return {std::move(process), control_listener_.accept()};
  }

  Child start_caller(char part, const test::Environment& environment = {}) {
    listener_ = listen(host());
    Child child = start(part, environment);
    child.control.write(port_text(listener_->port()));
    accept(*listener_, ours_);
    return child;
  }

  // Answers each message, as a peer that gives credits does. An answer resets the connection if the
  // sender's process has already gone.
  void expect_all_messages() {
    for (std::size_t index = 0; index < kDepth; ++index) {
      ours_.end->post(ours_.request(Operation::kSend, index, 0, 1));
      ASSERT_EQ(ours_.end->post(
                    ours_.request(Operation::kReceive, index, index * kExitMessage, kExitMessage)),
                PostResult::kTaken);
      ASSERT_EQ(next(ours_, Queue::kReceive).outcome, Outcome::kSuccess) << index;
    }
    EXPECT_EQ(std::ranges::count(ours_.memory, 'x'), kExitBytes);
  }

  static constexpr char kListens = 'l';
  static constexpr char kIdles = 'i';
  static constexpr char kSends = 's';
  static constexpr char kSendsInExitHandler = 'h';

  // With this, our adapter keeps next to no room for unexpected messages.
  test::ScopedVariable backlog_{"NDVERBS_SOFT_BACKLOG", "1"};
  test::TcpSocket control_listener_ = test::TcpSocket::listening();
  std::unique_ptr<Server> listener_;
  Side ours_{kExitBytes};

 private:
  static std::string port_text(std::uint16_t port) { return std::to_string(100'000 + port); }

  static void await_connection(Side& side) {
    side.end->start();
    await("the connection", [&] { return !side.is_alive() || side.connected; });
  }

  static void accept(Server& listener, Side& side) {
    await("a request", [&] { return (side.end = listener.take_request(side.memory)) != nullptr; });
    await_connection(side);
  }

  static Completion next(Side& side, Queue queue) {
    std::optional<Completion> done;
    await("a completion", [&] { return (done = side.end->poll(queue)).has_value(); });
    return *done;
  }

  static void send_all(Side& side) {
    std::ranges::fill(side.memory, 'x');
    for (std::size_t index = 0; index < kDepth; ++index) {
      side.end->post(side.request(Operation::kSend, index, 0, kExitMessage));
    }
    for (std::size_t index = 0; index < kDepth; ++index) {
      require(next(side, Queue::kTransmit).outcome == Outcome::kSuccess, "a send failed");
    }
  }

  // The body of a child process, which exits without closing anything.
  [[noreturn]] static void play(const std::string& argument) {
    static Side& side = *new Side(kExitBytes);
    const char part = argument[0];
    // Registered before anything is opened, so that it runs after any handler of a library's.
    if (part == kSendsInExitHandler) std::atexit([] { send_all(side); });
    const auto control = test::TcpSocket::connected_to(argument.substr(1));
    if (part == kListens) {
      const auto listener = listen(host());
      control.write(port_text(listener->port()));
      accept(*listener, side);
      control.write("c");
      control.read(1);
    }
    side.end = make_client(host(), std::stoi(control.read(6)) - 100'000, side.memory);
    await_connection(side);
    control.write("c");
    control.read(1);
    if (part == kSends) send_all(side);
    control.write("e");
    std::exit(EXIT_SUCCESS);
  }
};

TEST_F(ExitWithPeer, IsHeardOf) {
  const Child child = start_caller(kIdles);
  child.control.write("g");
  EXPECT_EQ(child.process->wait(), 0);
  // On RoCE, without a DREQ at exit, only the timeout of a minute would tell us.
  await("the end", [&] { return !ours_.is_alive(); });
}

TEST_F(ExitWithPeer, WaitsForASlowReceiver) {
  const Child child = start_caller(kSends);
  child.control.write("g");
  // A send on RoCE does not complete before we take it.
  if (is_iwarp()) child.control.read(2);
  std::this_thread::sleep_for(1500ms);  // This outlasts each short wait of the sender.
  expect_all_messages();
  EXPECT_EQ(child.process->wait(), 0);
}

TEST_F(ExitWithPeer, ComesAfterTheProgramsOwnHandlers) {
  const Child child = start_caller(kSendsInExitHandler);
  child.control.write("g");
  child.control.read(2);
  expect_all_messages();
  EXPECT_EQ(child.process->wait(), 0);
}

TEST_F(ExitWithPeer, WaitsNoLongerThanTheTimeoutForOneThatTakesNothing) {
  const Child child =
      start_caller(is_iwarp() ? kSends : kIdles, {{"NDVERBS_SOFT_TIMEOUT_MS", "2s"}});
  child.control.write("g");
  child.control.read(2);
  const auto start = std::chrono::steady_clock::now();
  EXPECT_EQ(child.process->wait(), 0);
  EXPECT_LT(std::chrono::steady_clock::now() - start, 9s);
}

TEST_F(ExitWithPeer, DoesNotWaitForAnIdleOneThatNeverCloses) {
  const Child peer = start(kListens);
  const Child child = start(kIdles);
  child.control.write(peer.control.read(6));
  child.control.read(1);
  peer.control.read(1);
  peer.process->freeze();
  child.control.write("g");
  const auto start = std::chrono::steady_clock::now();
  EXPECT_EQ(child.process->wait(), 0);
  EXPECT_LT(std::chrono::steady_clock::now() - start, 5s);
}

}  // namespace
}  // namespace ndverbs::stress
