#include "soft/queues/work_queues.hpp"

#include "spi/extensions.hpp"

namespace ndverbs::soft {

WorkQueues::WorkQueues(const WorkQueueSetup& setup)
    : receives_are_shared_(setup.receives_are_shared),
      adapter_state_(setup.adapter_state),
      keys_(setup.adapter_state.keys),
      receives_(setup.receives),
      sends_(setup.send_size, setup.adapter_state, keys_, setup.send_completions, setup.context),
      placer_(setup.receives, *this, setup.adapter_state, keys_, setup.receive_completions,
              setup.context) {}

void WorkQueues::set_protection_domain(ProtectionDomain domain) {
  keys_.set_domain(domain);
  if (!receives_are_shared_) receives_.set_protection_domain(domain);
}

HRESULT WorkQueues::post_send(const SendRequest& request, std::span<const spi::Sge> buffers) {
  if (state_ < State::kOpen) return spi::kConnectionInvalid;
  const HRESULT status = sends_.post(request, buffers);
  if (status != spi::kSuccess) return status;
  if (state_ != State::kOpen) [[unlikely]] {
    sends_.flush();
  } else if (!request.has(spi::kOpMore) || sends_.full()) {
    driver_->transmit();
  }
  return spi::kSuccess;
}

HRESULT WorkQueues::post_receive(void* context, std::span<const spi::Sge> buffers) {
  if (receives_are_shared_) return spi::kInvalidDeviceRequest;
  const HRESULT status = receives_.post(context, buffers);
  if (state_ == State::kClosed) {
    placer_.cancel_receives();
  }
  return status;
}

void WorkQueues::abort(HRESULT cause) {
  if (state_ == State::kDraining && cause == spi::kCanceled) return;
  if (driver_ != nullptr) {
    driver_->abort(cause);
  }
  if (state_ != State::kClosed) {
    close(false);
  }
}

void WorkQueues::reset() {
  abort(spi::kConnectionAborted);
  placer_.close(false);
  release();
}

void WorkQueues::reserve(QueueDriver& driver) {
  state_ = State::kConnecting;
  driver_ = &driver;
}

void WorkQueues::release() {
  state_ = State::kIdle;
  driver_ = nullptr;
}

void WorkQueues::open(QueueDriver& driver) {
  state_ = State::kOpen;
  driver_ = &driver;
}

void WorkQueues::drain() {
  state_ = State::kDraining;
  sends_.flush();
}

void WorkQueues::close(bool keep_unexpected) {
  state_ = State::kClosed;
  driver_ = nullptr;
  // The cause of a failure should be the first error that the client sees.
  sends_.flush();
  placer_.close(keep_unexpected);
  if (!receives_are_shared_) {
    placer_.cancel_receives();
  }
  report_if_drained();
}

NDVERBS_OUTLINE void WorkQueues::on_receive_posted() {
  if (!placer_.deliver_unexpected()) {
    abort(placer_.failure());
  } else if (driver_ != nullptr) {
    driver_->resume_receiving();
  }
  report_if_drained();
}

void WorkQueues::report_if_drained() {
  if (drain_observer_ != nullptr && !has_undelivered_messages()) drain_observer_->on_drained();
}

}  // namespace ndverbs::soft
