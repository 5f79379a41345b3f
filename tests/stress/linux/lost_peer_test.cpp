// A peer in another process is killed or frozen, in each state of a connection.
#include <gtest/gtest.h>

#include <list>

#include "stress/end_pair.hpp"
#include "support/child.hpp"
#include "support/tcp.hpp"

namespace ndverbs::stress {
namespace {

constexpr std::uint16_t kPort = 7471;
constexpr std::size_t kSize = 2 << 20;
constexpr const char* kOurHost = "127.0.0.2";  // Where we listen. A caller has 127.0.0.1.

enum class Stage : char { kListening = 'a', kRequested, kIdle, kTransferring, kClosing, kCalling };

// Each peer that listens has an address of its own, as RoCE needs.
std::string host_of(Stage stage, bool frozen) {
  return (frozen ? "127.0.1." : "127.0.2.") + std::to_string(static_cast<int>(stage));
}

// The peer writes a byte when it has started, and another when it has reached its stage.
[[noreturn]] void play_peer(const std::string& argument) {
  const auto stage = static_cast<Stage>(argument[0]);
  const auto control = test::TcpSocket::connected_to(argument.substr(2));
  Side side(kSize);
  std::unique_ptr<Server> listener;
  if (stage == Stage::kCalling) {
    side.end = make_client(kOurHost, kPort, side.memory);
    side.end->start();
  } else {
    listener = listen(host_of(stage, argument[1] == 'f').c_str(), kPort);
  }
  control.write("1");
  if (stage != Stage::kListening && stage != Stage::kCalling) {
    control.read(1);
    await("a request", [&] { return (side.end = listener->take_request(side.memory)) != nullptr; });
    if (stage != Stage::kRequested) side.end->start();
  }
  control.write("2");
  control.read(1);
  std::_Exit(EXIT_FAILURE);
}

class Case {
 public:
  Case(Stage stage, bool frozen)
      : stage_(stage),
        frozen_(frozen),
        peer_(test::start_child(std::string{static_cast<char>(stage), frozen ? 'f' : 'k'} +
                                control_listener_.port())),
        control_(control_listener_.accept()) {
    control_.read(1);
  }

  void call() {
    ours_.end = make_client(host_of(stage_, frozen_).c_str(), kPort, ours_.memory);
    post(Operation::kReceive);
    if (stage_ == Stage::kListening) harm();
    ours_.end->start();
    if (stage_ == Stage::kListening) return;
    control_.write("3");
    control_.read(1);
    if (stage_ != Stage::kRequested)
      await("the connection", [&] { return !ours_.is_alive() || ours_.connected; });
    ASSERT_FALSE(ours_.ended);
    if (stage_ == Stage::kTransferring) {
      for (std::size_t count = 0; count < kDepth; ++count) post(Operation::kSend);
    }
    harm();
    if (stage_ == Stage::kClosing) ours_.end->shut_down();
  }

  void answer(Server& listener) {
    await("a request",
          [&] { return (ours_.end = listener.take_request(ours_.memory)) != nullptr; });
    post(Operation::kReceive);
    harm();
    try {
      ours_.end->start();
    } catch (const std::runtime_error&) {
      FAIL() << "a peer that has gone is told of by an event";
    }
  }

  void expect_an_end() {
    SCOPED_TRACE(host_of(stage_, frozen_));
    // A frozen process keeps its connections.
    if (frozen_ && ours_.connected) ours_.end->shut_down();
    await("the end", [&] { return !ours_.is_alive(); });
    await("every completion", [&] {
      if (const auto receive = ours_.end->poll(Queue::kReceive)) {
        EXPECT_NE(receive->outcome, Outcome::kSuccess);
        --unfinished_;
      }
      if (ours_.end->poll(Queue::kTransmit)) --unfinished_;
      return unfinished_ == 0;
    });
    EXPECT_FALSE(ours_.end->poll(Queue::kReceive) || ours_.end->poll(Queue::kTransmit));
    peer_->kill();
  }

 private:
  void post(Operation operation) {
    ASSERT_EQ(ours_.end->post(ours_.request(operation, 1, 0, kSize)), PostResult::kTaken);
    ++unfinished_;
  }

  void harm() { frozen_ ? peer_->freeze() : peer_->kill(); }

  Stage stage_;
  bool frozen_;
  Side ours_{kSize};
  int unfinished_ = 0;
  test::TcpSocket control_listener_ = test::TcpSocket::listening();
  std::unique_ptr<test::Process> peer_;
  test::TcpSocket control_;
};

struct LostPeer : testing::Test {
  LostPeer() {
    if (const auto argument = test::child_argument()) play_peer(*argument);
  }

  test::ScopedVariable timeout{"NDVERBS_SOFT_TIMEOUT_MS", "3000"};
};

// All cases run at once, so that the timeout is waited for only once.
TEST_F(LostPeer, ThatWeCalledEndsTheConnectionAndEachRequestOnce) {
  using enum Stage;
  std::list<Case> cases;
  for (const Stage stage : {kListening, kRequested, kIdle, kTransferring, kClosing}) {
    for (const bool frozen : {false, true}) cases.emplace_back(stage, frozen);
  }
  for (Case& each : cases) each.call();
  for (Case& each : cases) each.expect_an_end();
}

TEST_F(LostPeer, ThatCalledUsDoesToo) {
  const auto listener = listen(kOurHost, kPort);
  for (const bool frozen : {false, true}) {
    Case caller(Stage::kCalling, frozen);
    caller.answer(*listener);
    caller.expect_an_end();
  }
}

}  // namespace
}  // namespace ndverbs::stress
