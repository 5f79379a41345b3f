// Packets on a connection of an FI_EP_RDM endpoint, mixed with the program's calls, completions and
// new connections. A request's memory is freed when it completes, so that a later use shows.
#include <cerrno>
#include <deque>
#include <map>

#include "base/log.hpp"
#include "rdm/connection.hpp"
#include "target.hpp"

namespace ndverbs::fuzz::datagrams {
namespace {

using rdm::Header;
using rdm::Operation;
using rdm::PacketType;

enum Action : std::uint8_t {
  kPacket,
  kSend,
  kFetch,
  kReceive,
  kPeek,
  kClaim,
  kCancel,
  kTransmitted,
  kEstablish,
  kReconnect,
  kInject,
  kActions,
};

// What is put right in a packet, so that most inputs get past the first checks.
enum Repair : std::uint8_t { kVersions = 1, kSizes = 2, kTargets = 4 };

constexpr std::int32_t kIndex = 3;
constexpr std::size_t kDepth = 4;
constexpr std::size_t kSizeChoices[]{0, 1, 8, 300, rdm::kEagerLimit + 1, rdm::kSegmentedLimit + 1};

class Endpoint final : private rdm::Host, private rdm::QueuePair {
 public:
  explicit Endpoint(unsigned options)
      : params_{kIndex, (options & 1) != 0, kDepth, (options & 2) != 0, 50'000, true,
                false,  (options & 8) != 0},
        engine_(*this, {8, (options & 4) != 0 ? 1000U : 1U << 20, 16}) {
    open();
  }

  void act(Input& input) {
    switch (input.number() % kActions) {
      case kPacket: take_packet(input); break;
      case kSend: transmit(request(Operation::kTagged, input)); break;
      case kInject: inject(); break;
      case kFetch: fetch(); break;
      case kReceive: receive(input); break;
      case kPeek: peek(input); break;
      case kClaim: claim(input); break;
      case kCancel: engine_.cancel(context_of(input.number())); break;
      case kTransmitted: finish_work({}); break;
      case kEstablish:
        if (!connection_->is_established()) connection_->on_established(params_);
        break;
      default: close(); open();
    }
  }

  void finish() {
    close();
    engine_.fail_queue(*peer_, {ECANCELED});
    for (std::size_t job = 0; job < last_job_; ++job) engine_.cancel(context_of(job));
    check(jobs_.empty(), "each request completes");
    check(registrations_.use_count() == 1, "no registration is left");
  }

 private:
  struct Region final : rdm::Registration {
    std::shared_ptr<int> count;
  };

  static void* context_of(std::size_t job) { return reinterpret_cast<void*>(job + 1); }

  void open() {
    is_open_ = true;
    receives_ = kDepth;
    connection_.emplace(engine_, static_cast<rdm::QueuePair&>(*this), peer_, kIndex);
  }

  void close() {
    is_open_ = false;
    while (!work_.empty()) finish_work({ECONNRESET});
    connection_->on_closed({ECONNRESET});
    connection_.reset();
  }

  void take_packet(Input& input) {
    const unsigned repairs = input.number();
    const std::size_t size = input.number<std::uint16_t>() % (rdm::kMaxPacket + 1);
    Data packet(size);
    std::ranges::copy(input.bytes(std::min<std::size_t>(size, input.number())), packet.begin());
    if (auto header = rdm::decode<Header>(packet)) {
      const auto body = std::span(packet).subspan(sizeof(Header));
      if ((repairs & kVersions) != 0) {
        header->control_version = Header::kControlVersion;
        header->operation_version = Header::kOperationVersion;
        header->index = kIndex;
      }
      if ((repairs & kSizes) != 0) {
        header->segment_size = static_cast<std::uint16_t>(body.size());
        if (header->type == PacketType::kEager) header->size = body.size();
      }
      if (auto targets = rdm::decode<rdm::RemoteBuffers>(body);
          targets && (repairs & kTargets) != 0) {
        for (rdm::RemoteBuffer& target : *targets) target.address += address_of_targets();
        std::ranges::copy(rdm::bytes_of(*targets), body.begin());
      }
      std::ranges::copy(rdm::bytes_of(*header), packet.begin());
    }
    if (receives_ == 0) return;
    --receives_;
    connection_->on_packet(packet);
  }

  rdm::RequestPtr request(Operation operation, void* context, std::size_t size) {
    Data& bytes = jobs_[context] = Data(size);
    rdm::RequestPtr made = engine_.make_request(operation, context);
    made->buffers.add(bytes.data(), size / 2);
    made->buffers.add(bytes.data() + size / 2, size - size / 2);
    return made;
  }

  rdm::RequestPtr request(Operation operation, Input& input) {
    return request(operation, context_of(last_job_++),
                   kSizeChoices[input.number() % std::size(kSizeChoices)]);
  }

  rdm::RequestPtr any_receive(Input& input) {
    const unsigned choices = input.number();
    rdm::RequestPtr made =
        request((choices & 1) != 0 ? Operation::kTagged : Operation::kMessage, input);
    made->is_receive = true;
    if ((choices & 1) != 0) made->ignore = (choices & 2) != 0 ? UINT64_MAX : 0;
    if ((choices & 4) != 0) made->peer = peer_;
    return made;
  }

  void transmit(rdm::RequestPtr made) {
    made->peer = peer_;
    if (!engine_.transmit(made)) jobs_.erase(made->context);
  }

  void inject() {
    void* context = context_of(last_job_++);
    const Data bytes(8);
    jobs_[context] = {};
    if (peer_->connection == nullptr ||
        !connection_->try_send({context, Operation::kTagged, true}, {bytes}))
      jobs_.erase(context);
  }

  void fetch() {
    rdm::RequestPtr made = request(Operation::kFetch, context_of(last_job_++), 8);
    made->results = made->buffers;
    made->remote = {};
    transmit(std::move(made));
  }

  void receive(Input& input) {
    rdm::RequestPtr made = any_receive(input);
    made->is_multi = input.number() % 2 != 0 && made->operation == Operation::kMessage;
    if (made->is_multi) {
      made->start = jobs_[made->context].data();
      multi_receives_.push_back(made->context);
    }
    engine_.receive(std::move(made));
  }

  void peek(Input& input) {
    rdm::RequestPtr made = any_receive(input);
    engine_.peek(std::move(made), static_cast<rdm::Engine::AfterPeek>(input.number() % 3));
  }

  void claim(Input& input) {
    void* context = context_of(input.number());
    if (jobs_.contains(context) || std::ranges::count(multi_receives_, context) != 0) return;
    rdm::RequestPtr made = request(Operation::kTagged, context, 300);
    made->is_receive = true;
    if (!engine_.receive_claimed(std::move(made), input.number() % 2 != 0)) jobs_.erase(context);
  }

  // An adapter may touch a request's memory until it reports that request.
  void finish_work(rdm::Failure failure) {
    if (work_.empty()) return;
    const auto [work, eager] = work_.front();
    work_.pop_front();
    if (eager) {
      connection_->on_transmitted(*eager, failure);
      return;
    }
    if (work.local.is_registered && !failure) std::memset(work.local.data, 1, work.local.size);
    connection_->on_transmitted(work.request, failure);
  }

  std::uint64_t address_of_targets() const {
    return reinterpret_cast<std::uintptr_t>(targets_.data());
  }

  void complete(const rdm::Request& request) noexcept override {
    check(jobs_.contains(request.context), "a request completes once");
    if (request.multi_receive == nullptr || request.releases_buffer) jobs_.erase(request.context);
  }
  void complete(const rdm::EagerSend& send, const rdm::Peer&, rdm::Failure) noexcept override {
    check(jobs_.erase(send.context) == 1, "a send completes once");
  }
  void report_write(const std::shared_ptr<rdm::Peer>&, std::uint32_t,
                    std::size_t) noexcept override {}
  std::unique_ptr<rdm::Registration> register_memory(const rdm::Buffer&, rdm::MemoryUse,
                                                     rdm::Failure&) noexcept override {
    auto region = std::make_unique<Region>();
    region->count = registrations_;
    return region;
  }
  bool with_targets(std::span<const rdm::RemoteBuffer> targets, Rights,
                    const std::function<void()>& action) noexcept override {
    for (const rdm::RemoteBuffer& target : targets) {
      const std::uint64_t offset = target.address - address_of_targets();
      if (offset > targets_.size() || target.size > targets_.size() - offset) return false;
    }
    action();
    return true;
  }

  bool has_room(std::size_t count) const noexcept override {
    return is_open_ && work_.size() + count <= kDepth;
  }
  std::byte* packet(std::size_t size) override {
    check(size <= rdm::kMaxPacket, "a packet fits the peer's receive");
    packet_ = Data(size);
    return packet_.data();
  }
  void post(const rdm::WorkRequest& work) noexcept override {
    check(has_room(1), "the send queue has room");
    check(work.local.size != 0 && work.local.size <= params_.max_transfer, "the size is allowed");
    work_.emplace_back(work, std::nullopt);
  }
  void post_eager(std::byte* packet, std::size_t size, rdm::EagerSend send) noexcept override {
    post({.local = {packet, size}});
    work_.back().second = send;
  }
  void post_receive() noexcept override {
    check(++receives_ <= kDepth, "only a used receive is posted again");
  }
  void abort(rdm::Failure) noexcept override { is_open_ = false; }

  rdm::ConnParams params_;
  std::shared_ptr<rdm::Peer> peer_ = std::make_shared<rdm::Peer>(os::SocketAddress());
  std::shared_ptr<int> registrations_ = std::make_shared<int>();
  std::map<void*, Data> jobs_;
  std::vector<void*> multi_receives_;
  std::size_t last_job_ = 0;
  Data targets_ = Data(rdm::kEagerLimit);
  Data packet_;
  std::deque<std::pair<rdm::WorkRequest, std::optional<rdm::EagerSend>>> work_;
  std::size_t receives_ = 0;
  bool is_open_ = false;
  rdm::Engine engine_;
  std::optional<rdm::Connection> connection_;
};

void run(Input input) {
  // Most inputs draw a warning, which is formatted and then dropped.
  base::set_log_sink({[](base::LogLevel) { return true; }, [](base::LogLevel, const char*) {}, ""});
  Endpoint endpoint(input.number());
  while (!input.empty()) endpoint.act(input);
  endpoint.finish();
}

// The body is `start`, and then zeros.
void add_packet(Data& seed, const Header& header, unsigned body_size = 0, rdm::Bytes start = {}) {
  const unsigned size = unsigned{sizeof header} + body_size;
  const unsigned repairs = kVersions | kSizes | (header.type == PacketType::kAtomic ? kTargets : 0);
  append(seed, {kPacket, repairs, size >> 8, size & 255,
                static_cast<unsigned>(sizeof header + start.size())});
  append(seed, rdm::bytes_of(header));
  append(seed, start);
  append(seed, {kTransmitted, kTransmitted});
}

void add_messages(Data& seed, Operation operation) {
  const rdm::BufferList list{{{{64, 100, 1}, {512, 100, 2}}}, 2};
  add_packet(seed, {.operation = operation}, 5);
  add_packet(seed, {.type = PacketType::kRendezvous, .operation = operation, .size = 200},
             sizeof list, rdm::bytes_of(list));
  for (const unsigned kind : {1, 2, 3}) {
    add_packet(seed,
               {.type = PacketType::kSegment, .control = kind, .operation = operation, .size = 30},
               10);
  }
}

std::vector<Data> seeds() {
  std::vector<Data> all;
  for (const unsigned options : {0, 1, 5, 6, 9}) {
    const auto start = [&]() -> Data& {
      Data& seed = all.emplace_back();
      append(seed, {options, kEstablish});
      add_packet(seed, {.type = PacketType::kCredit, .control = 50});
      return seed;
    };
    Data& expected = start();
    append(expected, {kReceive, 0, 3, 1, kReceive, 0, 2, 0});
    add_messages(expected, Operation::kMessage);
    append(expected, {kInject, kTransmitted, kInject, kCancel, 0, kReconnect});

    Data& unexpected = start();
    add_messages(unexpected, Operation::kTagged);
    append(unexpected, {kPeek, 1, 0, 2, kPeek, 3, 0, 1, kClaim, 1, 0, kReceive, 5, 3, 0});

    Data& answers = start();
    const rdm::BufferList list{{{{64, 70'000, 1}}}, 1};
    append(answers, {kSend, 5, kSend, 5, kFetch, kSend, 4});
    add_packet(answers, {.type = PacketType::kReadDone, .id = 1});
    add_packet(answers, {.type = PacketType::kWriteReady, .id = 2}, sizeof list,
               rdm::bytes_of(list));
    add_packet(answers, {.type = PacketType::kAtomicReply, .id = 3}, 16,
               rdm::bytes_of(std::array<std::uint8_t, 8>{0, 0, 0, 0, 0, 0, 0, 8}));

    Data& atomics = start();
    const rdm::RemoteBuffers targets{{{0, 2, 0}, {33, 1, 0}}};
    for (const auto& [operation, op] :
         {std::pair(Operation::kAtomic, 2U), std::pair(Operation::kFetch, 10U),
          std::pair(Operation::kCompare, 12U)}) {
      add_packet(atomics,
                 {.type = PacketType::kAtomic, .operation = operation, .tag = 0x20007 | op << 8},
                 sizeof targets + 48, rdm::bytes_of(targets));
    }
  }
  return all;
}

const bool added = add_target({"rdm", run, seeds});

}  // namespace
}  // namespace ndverbs::fuzz::datagrams
