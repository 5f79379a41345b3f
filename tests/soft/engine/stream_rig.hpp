// One end of an iWARP stream, with the test as its socket and its clock.
#pragma once

#include <cstring>
#include <functional>
#include <memory>

#include "soft/engine/queue_rig.hpp"
#include "soft/iwarp/stream.hpp"

namespace ndverbs::test {

namespace iwarp = soft::iwarp;

// An initiator that sends no RTR message, so a test sees only its own FPDUs.
inline constexpr iwarp::MpaParams kPlainParams{.ord = 4};

class StreamRig : public QueueRig {
 public:
  explicit StreamRig(const iwarp::MpaParams& params = kPlainParams, std::uint32_t fpdu_limit = 128,
                     std::optional<soft::Duration> grace = std::nullopt)
      : stream(queues, params, soft::Time{}, grace) {
    stream.sender().set_max_fpdu(fpdu_limit);
  }

  // What a socket that takes at most `room` bytes would be given.
  Data output(std::size_t room = SIZE_MAX) {
    Data written;
    do {
      send_fault = stream.sender().fill(*batch_);
      if (send_fault != iwarp::Fault::kNone) break;
      const std::size_t before = written.size();
      for (const soft::ConstBytes slice : batch_->slices()) {
        const auto taken = slice.first(std::min(slice.size(), room - written.size()));
        written.insert(written.end(), taken.begin(), taken.end());
      }
      if (on_write)
        on_write({written.begin() + static_cast<std::ptrdiff_t>(before), written.end()});
      stream.sender().advance(*batch_, written.size() - before);
    } while (batch_->bytes() > 0 && written.size() < room);
    return written;
  }

  // `bytes` arrive all at once, and are read as the receiver's plans ask. Returns what it has no
  // room for.
  soft::ConstBytes input(soft::ConstBytes bytes) {
    while (!bytes.empty() && fault() == iwarp::Fault::kNone && stream.receiver().wants_input()) {
      const auto plan = stream.receiver().plan_read();
      if (const std::size_t direct = std::min(bytes.size(), plan.direct.size())) {
        std::memcpy(plan.direct.data(), bytes.data(), direct);
        stream.receiver().placed(plan.direct.first(direct));
        bytes = bytes.subspan(direct);
        placed_directly += direct;
      }
      const std::size_t staged = std::min(bytes.size(), plan.staged);
      stream.consume(bytes.first(staged));
      bytes = bytes.subspan(staged);
    }
    return bytes;
  }

  iwarp::Fault fault() { return stream.receiver().fault(); }

  // What is written after the stream ends with its receiver's fault.
  Data graceful_close() {
    iwarp::GracefulClose ending = stream.finish(fault());
    const soft::ConstBytes bytes = ending.last_bytes().bytes();
    return {bytes.begin(), bytes.end()};
  }

  iwarp::Stream stream;
  iwarp::Fault send_fault = iwarp::Fault::kNone;
  std::size_t placed_directly = 0;
  std::function<void(const Data&)> on_write;

 private:
  std::unique_ptr<iwarp::Batch> batch_ = std::make_unique_for_overwrite<iwarp::Batch>();
};

// Passes bytes both ways until neither end has more to send.
inline void exchange(StreamRig& a, StreamRig& b) {
  for (bool spoke = true; spoke;) {
    const Data forth = a.output();
    b.input(forth);
    const Data back = b.output();
    a.input(back);
    spoke = !forth.empty() || !back.empty();
  }
}

}  // namespace ndverbs::test
