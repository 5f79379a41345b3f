#include "profiles/relay.hpp"

#include <algorithm>
#include <utility>

#include "base/settings.hpp"
#include "os/thread.hpp"
#include "profiles/card.hpp"

namespace ndverbs::profiles {
namespace {

constexpr std::chrono::microseconds kLongestDelay(1000);

}  // namespace

Relay::Relay(spi::IND2Adapter& softnd)
    : random_(base::size_setting("NDVERBS_TEST_SEED", {1, INT32_MAX}).value_or(1)) {
  HANDLE file = nullptr;
  softnd.CreateOverlappedFile(&file);
  inner_file_.reset(file);
  port_.attach(file);
  thread_ = os::start_background_thread([this] { run(); });
}

Relay::~Relay() {
  {
    const os::Guard guard(mutex_);
    stopping_ = true;
    if (!std::exchange(wake_queued_, true)) port_.post(&wake_);
  }
  thread_.join();
}

bool Relay::one_in(unsigned odds) {
  const os::Guard guard(mutex_);
  return random_() % odds == 0;
}

bool Relay::has_requests_of(const void* owner) {
  const os::Guard guard(mutex_);
  return std::ranges::find(requests_, owner, &Request::owner) != requests_.end();
}

HRESULT Relay::start(const void* owner, os::OverlappedFile& file, OVERLAPPED* request,
                     const Call& call, bool brief) {
  if (request == nullptr) misuse("a request has no OVERLAPPED");
  os::Lock lock(mutex_);
  if (std::ranges::find(requests_, request, &Request::client) != requests_.end()) {
    misuse("an OVERLAPPED was used again before its request had finished");
  }
  const auto ours =
      requests_.insert(requests_.end(), {.client = request, .file = &file, .owner = owner});
  lock.unlock();
  const HRESULT first = call(&ours->inner);
  lock.lock();
  if (first != spi::kPending) settle(*ours, first);

  const bool refused = first != spi::kPending && first != spi::kSuccess;
  const bool at_once = refused || random_() % 2 == 0;
  const auto is_settled = [&] { return ours->status != spi::kPending; };
  if (at_once && brief) settled_.wait_for(lock, is_settled, os::Clock::now() + 2 * kLongestDelay);
  if (at_once && is_settled()) {
    const HRESULT status = ours->status;
    requests_.erase(ours);
    return status;
  }
  os::begin_request(request);
  ours->starting = false;
  if (is_settled() && !std::exchange(wake_queued_, true)) port_.post(&wake_);
  return spi::kPending;
}

HRESULT Relay::postpone(const void* owner, os::OverlappedFile& file, OVERLAPPED* request, Call call,
                        std::chrono::milliseconds delay) {
  const os::Guard guard(mutex_);
  os::begin_request(request);
  requests_.push_back({.client = request,
                       .file = &file,
                       .owner = owner,
                       .starting = false,
                       .due = os::Clock::now() + delay,
                       .postponed = std::move(call)});
  if (!std::exchange(wake_queued_, true)) port_.post(&wake_);
  return spi::kPending;
}

bool Relay::cancel_postponed(const void* owner) {
  const os::Guard guard(mutex_);
  for (Request& request : requests_) {
    if (request.owner != owner || !request.postponed) continue;
    request.postponed = nullptr;
    settle(request, spi::kCanceled);
    if (!std::exchange(wake_queued_, true)) port_.post(&wake_);
    return true;
  }
  return false;
}

void Relay::settle(Request& request, HRESULT status) {
  request.status = status;
  request.due = os::Clock::now() + std::chrono::microseconds(random_() % kLongestDelay.count());
  settled_.notify_all();
}

// Returns when the next one is due.
os::Deadline Relay::finish_due() {
  const os::Deadline now = os::Clock::now();
  os::Deadline next = os::kNever;
  for (auto request = requests_.begin(); request != requests_.end();) {
    if (request->starting || request->due > now) {
      if (!request->starting) next = std::min(next, request->due);
      ++request;
      continue;
    }
    // A sanitizer sees this read. Without one, reuse of the memory is likely to show.
    if (os::request_status(request->client, false) != spi::kPending) {
      misuse("an OVERLAPPED was freed or changed before its request had finished");
    }
    if (request->postponed) request->status = request->postponed(&request->inner);
    request->file->finish(request->client, request->status);
    request = requests_.erase(request);
  }
  return next;
}

void Relay::run() {
  for (os::Deadline next = os::kNever;;) {
    OVERLAPPED* finished = port_.wait(next);
    const os::Guard guard(mutex_);
    if (finished == &wake_) {
      wake_queued_ = false;
      if (stopping_) return;
    } else if (finished != nullptr) {
      settle(*reinterpret_cast<Request*>(finished), static_cast<HRESULT>(finished->Internal));
    }
    next = finish_due();
  }
}

}  // namespace ndverbs::profiles
