#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <utility>

#include "soft/iwarp/partial_fpdu.hpp"
#include "soft/time.hpp"

namespace ndverbs::soft::iwarp {

// What is left of a stream that we have ended: its last bytes, and when our FIN may follow them.
// siw can act on a FIN before the FPDU just ahead of it, and so lose that FPDU. The FIN therefore
// waits for the peer to close first, to answer a closing Read, or to have acknowledged everything
// a while later. Where the system does not report that, `timeout` stands in for it.
class GracefulClose {
 public:
  // The timeouts for last bytes that the peer will answer, and for those that it will not.
  static constexpr Duration kAnswerTimeout = std::chrono::seconds(1);
  static constexpr Duration kPause = std::chrono::milliseconds(50);

  GracefulClose(PartialFpdu last_bytes, Duration timeout)
      : last_bytes_(std::move(last_bytes)), timeout_(timeout) {}

  PartialFpdu& last_bytes() { return last_bytes_; }
  Duration timeout() const { return timeout_; }

  // Makes consume() look for the answer. The next FPDU starts after `skip` more bytes of input.
  void await_answer(std::size_t skip) {
    awaiting_ = true;
    skip_ = skip;
  }
  bool answered() const { return answered_; }

  void consume(ConstBytes input) {
    while (awaiting_ && !answered_ && skip_ < input.size()) {
      start_[gathered_++] = input[skip_];
      input = input.subspan(std::exchange(skip_, 0) + 1);
      if (gathered_ == start_.size()) skip_fpdu();
    }
    skip_ -= std::min(skip_, input.size());
  }

 private:
  // A peer that is closing too sends its own Read, and will never answer ours.
  void skip_fpdu() {
    const auto opcode =
        static_cast<Opcode>(load_big<std::uint16_t>(&start_[kControlAt]) & kOpcodeMask);
    const std::uint32_t length = kLengthFieldBytes + load_big<std::uint16_t>(start_.data());
    answered_ = opcode == Opcode::kReadResponse || opcode == Opcode::kReadRequest;
    skip_ = length + trailer_bytes(length) - std::exchange(gathered_, 0);
  }

  PartialFpdu last_bytes_;
  Duration timeout_;
  std::array<std::byte, kControlAt + 2> start_{};
  std::size_t gathered_ = 0;
  std::size_t skip_ = 0;
  bool awaiting_ = false;
  bool answered_ = false;
};

}  // namespace ndverbs::soft::iwarp
