#include "soft/nd/disconnect_delay.hpp"

namespace ndverbs::soft {
namespace {

constexpr std::chrono::milliseconds kProgressCheckInterval{250};

}  // namespace

DisconnectDelay::DisconnectDelay(NetworkStack& stack, std::function<void()> report)
    : stack_(stack),
      report_(std::move(report)),
      timer_(stack.reactor(), [this] { check_progress(); }) {}

void DisconnectDelay::start(WorkQueues& queues, const os::SocketAddress& peer) {
  if (!queues.has_undelivered_messages()) {
    report_();
    return;
  }
  queues_ = &queues;
  queues.observe_drain(this);
  peer_ = peer;
  receives_posted_ = queues.receives().total_posted();
  last_progress_ = Clock::now();
  timer_.set(last_progress_ + kProgressCheckInterval);
}

void DisconnectDelay::cancel() {
  timer_.set(kNever);
  if (queues_ != nullptr) std::exchange(queues_, nullptr)->observe_drain(nullptr);
}

void DisconnectDelay::on_drained() {
  cancel();
  report_();
}

// Any receive counts as progress, since on a shared queue this connection has to wait its turn.
void DisconnectDelay::check_progress() {
  const Time now = Clock::now();
  const std::uint64_t posted = queues_->receives().total_posted();
  if (std::exchange(receives_posted_, posted) != posted) last_progress_ = now;
  if (now < last_progress_ + kMaxTimeWithoutReceive) {
    timer_.set(now + kProgressCheckInterval);
    return;
  }
  const bool has_unread_input = queues_->state() == WorkQueues::State::kDraining;
  stack_.peer_log().write(
      base::LogLevel::kWarn,
      "the connection with {} has ended, and the program has not received {} of its messages{}: it "
      "has posted no receive for {} s",
      peer_, queues_->placer().waiting_messages(),
      has_unread_input ? ", nor what is still in the socket" : "", kMaxTimeWithoutReceive.count());
  on_drained();
}

}  // namespace ndverbs::soft
