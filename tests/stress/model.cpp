// The model: each accepted request completes once, in the order of its queue, and a success has the
// right bytes. Nothing fails unless the program gives it cause, and nothing succeeds after a
// failure.
#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>
#include <deque>

#include "os/mutex.hpp"
#include "stress/end_pair.hpp"
#include "stress/program.hpp"
#include "support/pattern.hpp"

namespace ndverbs::stress {
namespace {

// Each step has a slot of memory at both ends, and its number is the seed of the bytes it moves.
struct Record {
  Operation operation;
  std::size_t slot;
  std::size_t size;
  std::size_t remote_slot;
  bool bad_key = false;
};

struct QueueModel {
  // Each mutex is held across its call, so that the model sees the order that the product does.
  os::Mutex posting;
  os::Mutex polling;
  std::deque<Record> unfinished;
  bool has_failed = false;
};

struct SideModel {
  Side& side;
  std::array<QueueModel, 2> queues{};
  std::deque<Record> undelivered{};
  std::vector<Record> writes{};

  QueueModel& queue(Queue which) { return queues[static_cast<std::size_t>(which)]; }
  char* at(std::size_t slot) { return &side.memory[slot * Step::kLargest]; }
  void fill(std::size_t slot, std::size_t size) { test::pattern(size, slot).copy(at(slot), size); }
  bool holds(std::size_t slot, std::size_t size, std::size_t seed) {
    return std::string_view(at(slot), size) == test::pattern(size, seed);
  }
};

class Model {
 public:
  explicit Model(const Program& program)
      : program_(program),
        next_slot_(program.size()),
        ends_((2 * program.size() + 4) * Step::kLargest),
        harmless_(std::ranges::none_of(
            program, [](const Step& step) { return step.action > Action::kMisuse; })) {}

  void run() {
    for (std::size_t slot = 0; slot < program_.size(); ++slot) {
      const Step& step = program_[slot];
      SideModel& own = sides_[step.thread % 2];
      (step.action == Action::kRead ? peer_of(own) : own).fill(slot, step.size);
    }
    ends_.connect();
    run_threads();
    if (harmless_) deliver_all();
    for (SideModel& model : sides_) model.side.end->shut_down();
    await("the end", [&] { return !ends_.client.is_alive() && !ends_.server.is_alive(); });
    ending_ = true;
    await("the last completion",
          [&] { return is_settled(Queue::kTransmit) && is_settled(Queue::kReceive); });
    check_writes();
  }

 private:
  SideModel& peer_of(const SideModel& model) { return sides_[&model == sides_.data() ? 1 : 0]; }

  void run_threads() {
    std::array<std::exception_ptr, Step::kThreads> errors;
    std::array<std::thread, Step::kThreads> threads;
    for (int thread = 0; thread < Step::kThreads; ++thread) {
      threads[thread] = std::thread([this, thread, &error = errors[thread]] {
        try {
          for (std::size_t slot = 0; slot < program_.size(); ++slot) {
            if (program_[slot].thread == thread) perform(program_[slot], slot);
            std::this_thread::yield();
          }
        } catch (const std::exception&) {
          error = std::current_exception();
        }
      });
    }
    for (std::thread& thread : threads) thread.join();
    for (const std::exception_ptr& error : errors) {
      if (error) std::rethrow_exception(error);
    }
  }

  void perform(const Step& step, std::size_t slot) {
    using enum Operation;
    SideModel& own = sides_[step.thread % 2];
    switch (step.action) {
      case Action::kReceive: post(own, {kReceive, slot, Step::kLargest, slot}); break;
      case Action::kShortReceive: post(own, {kReceive, slot, step.size / 8, slot}); break;
      case Action::kSend: post(own, {kSend, slot, step.size, slot}); break;
      case Action::kWrite: post(own, {kWrite, slot, step.size, slot}); break;
      case Action::kRead: post(own, {kRead, slot, step.size, slot}); break;
      case Action::kBadWrite: post(own, {kWrite, slot, step.size, slot, true}); break;
      case Action::kBadRead: post(own, {kRead, slot, step.size, slot, true}); break;
      case Action::kPoll:
        drain(own, Queue::kReceive);
        drain(own, Queue::kTransmit);
        break;
      case Action::kMisuse:
        require(own.side.end->refuses(static_cast<Misuse>(step.size % kMisuses)),
                "a misuse was let through");
        break;
      case Action::kShutDown: own.side.end->shut_down(); break;
    }
  }

  bool post(SideModel& own, Record record) {
    const bool receives = record.operation == Operation::kReceive;
    QueueModel& queue = own.queue(receives ? Queue::kReceive : Queue::kTransmit);
    const os::Guard posting(queue.posting);
    os::Lock lock(mutex_);
    // Half of the reads ask for what the latest write carried, which they must not overtake.
    if (record.operation == Operation::kRead && !record.bad_key && record.slot % 2 == 0 &&
        !own.writes.empty()) {
      record.remote_slot = own.writes.back().slot;
      record.size = own.writes.back().size;
    }
    const bool may_be_full = queue.unfinished.size() >= kDepth;
    queue.unfinished.push_back(record);
    if (record.operation == Operation::kSend) own.undelivered.push_back(record);
    lock.unlock();

    Request request =
        own.side.request(record.operation, record.slot, record.slot * Step::kLargest, record.size,
                         &peer_of(own).side, record.remote_slot * Step::kLargest);
    if (record.bad_key) request.remote_key = ~request.remote_key;
    const PostResult posted = own.side.end->post(request);

    lock.lock();
    if (posted == PostResult::kTaken) {
      if (record.operation == Operation::kWrite && !record.bad_key) own.writes.push_back(record);
      return true;
    }
    require(posted == PostResult::kFull ? may_be_full : !harmless_,
            "a request was refused for no reason");
    require(!queue.unfinished.empty(), "a refused request completed");
    queue.unfinished.pop_back();
    if (record.operation == Operation::kSend) own.undelivered.pop_back();
    return false;
  }

  void drain(SideModel& own, Queue which) {
    QueueModel& queue = own.queue(which);
    const os::Guard polling(queue.polling);
    while (const auto completion = own.side.end->poll(which)) {
      const os::Guard guard(mutex_);
      require(!queue.unfinished.empty(), "a completion has no request");
      const Record record = queue.unfinished.front();
      queue.unfinished.pop_front();
      require(completion->number == record.slot, "completions are out of order");
      if (completion->outcome == Outcome::kSuccess) {
        require(!queue.has_failed, "a request succeeded after an earlier one had failed");
        check_success(own, record, completion->length);
      } else {
        require(!harmless_ || ending_, "a request failed for no reason");
        queue.has_failed = true;
      }
    }
  }

  void check_success(SideModel& own, const Record& record, std::size_t length) {
    if (record.operation == Operation::kRead) {
      require(!record.bad_key, "a read with a bad key succeeded");
      require(own.holds(record.slot, record.size, record.remote_slot), "a read has wrong bytes");
    } else if (record.operation == Operation::kReceive) {
      std::deque<Record>& sent = peer_of(own).undelivered;
      require(!sent.empty(), "a message arrived that nobody sent");
      require(length == sent.front().size && length <= record.size,
              "a message has the wrong length");
      require(own.holds(record.slot, length, sent.front().slot), "a message has wrong bytes");
      sent.pop_front();
    }
  }

  bool is_settled(Queue which) {
    for (SideModel& model : sides_) drain(model, which);
    return sides_[0].queue(which).unfinished.empty() && sides_[1].queue(which).unfinished.empty();
  }

  // An empty message follows each end's writes, and arrives after them.
  void deliver_all() {
    for (SideModel& own : sides_) {
      SideModel& peer = peer_of(own);
      bool closed = false;
      await("every message", [&] {
        is_settled(Queue::kTransmit);
        is_settled(Queue::kReceive);
        if (!closed && post(own, {Operation::kSend, next_slot_, 0, 0})) {
          closed = true;
          ++next_slot_;
        }
        const bool is_short =
            peer.queue(Queue::kReceive).unfinished.size() < own.undelivered.size();
        if (is_short && post(peer, {Operation::kReceive, next_slot_, Step::kLargest, 0}))
          ++next_slot_;
        return closed && own.undelivered.empty();
      });
    }
    await("every transmit", [&] { return is_settled(Queue::kTransmit); });
  }

  void check_writes() {
    for (std::size_t slot = 0; slot < program_.size(); ++slot) {
      const Step& step = program_[slot];
      if (step.action != Action::kBadWrite) continue;
      const std::string_view target(peer_of(sides_[step.thread % 2]).at(slot), step.size);
      require(target.find_first_not_of('\0') == std::string_view::npos, "a bad key changed memory");
    }
    if (!harmless_) return;
    for (SideModel& own : sides_) {
      for (const Record& write : own.writes) {
        require(peer_of(own).holds(write.slot, write.size, write.slot), "a write has wrong bytes");
      }
    }
  }

  const Program& program_;
  std::size_t next_slot_;
  EndPair ends_;
  bool harmless_;
  bool ending_ = false;
  os::Mutex mutex_;  // Guards the records, and is never held across a call to the product.
  std::array<SideModel, 2> sides_{{{ends_.client}, {ends_.server}}};
};

}  // namespace

std::string run(const Program& program) {
  try {
    Model(program).run();
    return {};
  } catch (const std::exception& error) {
    return error.what();
  }
}

}  // namespace ndverbs::stress
