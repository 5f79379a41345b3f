#include "stress/delivery.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <random>

#include "stress/end_pair.hpp"
#include "support/pattern.hpp"

namespace ndverbs::stress {
namespace {

constexpr std::size_t kMaxTransfers = 40;
// Both ends keep the receiver's address and key in one more slot.
constexpr std::size_t kRegionAt = kMaxTransfers * Transfer::kLargest;

struct RemoteRegion {
  std::uint64_t address;
  std::uint64_t key;
};

// What a slot of the receiver's memory would hold if the first `count` transfers ran in order.
std::string slot_after(const Delivery& delivery, std::size_t slot, std::size_t count) {
  std::string bytes(Transfer::kLargest, '\0');
  for (std::size_t number = 0; number < count; ++number) {
    const Transfer& transfer = delivery.transfers[number];
    if (transfer.slot != slot || transfer.operation == Operation::kRead) continue;
    bytes.replace(0, transfer.size, test::pattern(transfer.size, number));
  }
  return bytes;
}

std::string_view slot_of(const Side& side, std::size_t slot) {
  return std::string_view(side.memory).substr(slot * Transfer::kLargest, Transfer::kLargest);
}

void post_now(Side& side, const Request& request) {
  require(side.end->post(request) == PostResult::kTaken, "a request was refused");
}

Completion await_success(Side& side, Queue queue) {
  std::optional<Completion> done;
  await("a completion", [&] { return (done = side.end->poll(queue)).has_value(); });
  require(done->outcome == Outcome::kSuccess, "a request failed for no reason");
  return *done;
}

void start(Side& side) {
  side.end->start();
  await("the connection", [&] { return !side.is_alive() || side.connected; });
  require(side.connected, "there is no connection");
}

class Sender {
 public:
  Sender(const Delivery& delivery, const char* host, std::uint16_t port) : delivery_(delivery) {
    side.end = make_client(host, port, side.memory);
    post_now(side, side.request(Operation::kReceive, 0, kRegionAt, sizeof target_));
    start(side);
    await_success(side, Queue::kReceive);
    std::memcpy(&target_, &side.memory[kRegionAt], sizeof target_);
  }

  void run() {
    for (std::size_t number = 0; completed_ < delivery_.awaited;) {
      if (number < delivery_.transfers.size() && may_post(number)) {
        post(number++);
      } else {
        finish_oldest();
      }
    }
  }

  Side side{kRegionAt + sizeof(RemoteRegion)};

 private:
  // With no fence, a Write may change what an earlier Read returns.
  bool may_post(std::size_t number) const {
    const Transfer& next = delivery_.transfers[number];
    const auto unfinished = std::span(delivery_.transfers).first(number).subspan(completed_);
    return unfinished.size() < kDepth && (next.operation == Operation::kRead ||
                                          std::ranges::none_of(
                                              unfinished,
                                              [&next](const Transfer& earlier) {
                                                return earlier.operation == Operation::kRead &&
                                                       earlier.slot == next.slot;
                                              }));
  }

  void post(std::size_t number) {
    const Transfer& transfer = delivery_.transfers[number];
    Request request =
        side.request(transfer.operation, number, number * Transfer::kLargest, transfer.size);
    request.remote_address = target_.address + (transfer.slot * Transfer::kLargest);
    request.remote_key = static_cast<std::uint32_t>(target_.key);
    std::ranges::copy(test::pattern(transfer.size, number), request.bytes.begin());
    post_now(side, request);
  }

  void finish_oldest() {
    const std::size_t number = completed_++;
    require(await_success(side, Queue::kTransmit).number == number, "completions are out of order");
    const Transfer& transfer = delivery_.transfers[number];
    if (transfer.operation != Operation::kRead) return;
    require(slot_after(delivery_, transfer.slot, number)
                .starts_with(slot_of(side, number).substr(0, transfer.size)),
            "a Read overtook an earlier transfer");
  }

  const Delivery& delivery_;
  RemoteRegion target_{};
  std::size_t completed_ = 0;
};

std::size_t count_sends(std::span<const Transfer> transfers) {
  return std::ranges::count(transfers, Operation::kSend, &Transfer::operation);
}

// Like most programs, the receiver stops posting when it hears of the disconnect. Returns the
// number of messages received.
std::size_t receive_until_disconnect(const Delivery& delivery, Side& side) {
  const std::size_t messages = count_sends(delivery.transfers);
  std::mt19937 random(delivery.seed);
  std::size_t posted = 0;
  std::size_t received = 0;
  await("the disconnect", [&] {
    bool alive = side.is_alive();
    while (const auto done = side.end->poll(Queue::kReceive)) {
      if (done->outcome != Outcome::kSuccess) continue;
      require(done->number == received++, "messages are out of order");
    }
    while (alive && posted < std::min(messages, received + delivery.window)) {
      // The pause makes the receive late. No check depends on its length.
      if (random() % 4 == 0) std::this_thread::sleep_for(std::chrono::milliseconds(random() % 4));
      const Request request = side.request(Operation::kReceive, posted, posted * Transfer::kLargest,
                                           Transfer::kLargest);
      if (side.end->post(request) != PostResult::kTaken) break;
      ++posted;
    }
    return !alive;
  });
  return received;
}

}  // namespace

Delivery::Delivery(std::uint32_t chosen_seed) : seed(chosen_seed) {
  using enum Operation;
  constexpr Operation kOperations[] = {kSend, kSend, kSend, kWrite, kWrite, kRead};
  constexpr std::size_t kSizes[] = {1, 64, 1500, Transfer::kLargest + 1};
  std::mt19937 random(seed);
  // A Read makes the sender wait for the receiver, so half of the programs have none.
  const std::size_t kinds = std::size(kOperations) - (seed % 2);
  std::size_t messages = 0;
  transfers.resize(1 + (random() % kMaxTransfers));
  for (Transfer& transfer : transfers) {
    transfer.operation = messages == 0 ? kSend : kOperations[random() % kinds];
    transfer.slot = transfer.operation == kSend
                        ? messages++
                        : messages - 1 - std::min<std::size_t>(random() % 2, messages - 1);
    const std::size_t bound = kSizes[random() % std::size(kSizes)];
    transfer.size = random() % bound;
  }
  awaited = random() % 2 == 0 ? transfers.size() : random() % transfers.size();
  window = 1 + (random() % kDepth);
}

void send_all(const Delivery& delivery, const char* host, std::uint16_t port, Leaving leaving) {
  Sender sender(delivery, host, port);
  sender.run();
  if (leaving == Leaving::kExit) std::exit(EXIT_SUCCESS);
  if (leaving == Leaving::kDisconnect) {
    sender.side.end->shut_down();
    await("the end", [&] { return !sender.side.is_alive(); });
  }
}

void receive_all(const Delivery& delivery, Server& server) {
  Side side(kRegionAt + sizeof(RemoteRegion));
  await("a request", [&] { return (side.end = server.take_request(side.memory)) != nullptr; });
  start(side);
  const RemoteRegion region{reinterpret_cast<std::uintptr_t>(side.memory.data()), side.end->key()};
  std::memcpy(&side.memory[kRegionAt], &region, sizeof region);
  post_now(side, side.request(Operation::kSend, 0, kRegionAt, sizeof region));

  const std::size_t received = receive_until_disconnect(delivery, side);
  const std::span<const Transfer> transfers = delivery.transfers;
  const std::size_t owed = count_sends(transfers.first(delivery.awaited));
  require(received >= owed, "the disconnect came before a completed Send");
  // A transfer that was still in flight may have run in part.
  for (std::size_t slot = 0; slot < owed; ++slot) {
    if (std::ranges::count(transfers.subspan(delivery.awaited), slot, &Transfer::slot) > 0)
      continue;
    require(slot_of(side, slot) == slot_after(delivery, slot, delivery.awaited),
            "a Write was lost, or overtook a Send");
  }
}

}  // namespace ndverbs::stress
