// The connection manager's messages, mixed with the client's calls and timeouts.
#include <list>

#include "soft/roce/cm/message.hpp"
#include "target.hpp"

namespace ndverbs::fuzz {
namespace {

using soft::roce::CmParams;
using soft::roce::ConnectionManager;
namespace cm = soft::roce::cm;

enum CmStep : unsigned {
  kMessage,
  kConnect,
  kAccept,
  kReject,
  kFirstPacket,
  kRelease,
  kWait,
  kCmSteps
};

// The manager's random numbers count up from here, so that an input can name a connection.
constexpr std::uint32_t kFirstRandom = 1;

soft::roce::Path fuzzed_path() {
  const auto any = os::SocketAddress::wildcard(AF_INET);
  return {any.with_port(7), any.with_port(7)};
}

// Datagram services are outside the manager, and take what decode() gives them.
void check_sidr(const cm::Datagram& mad) {
  const auto message = cm::decode(mad, AF_INET);
  if (!message || !cm::is_sidr(mad)) return;
  const std::size_t room = message->kind == cm::Kind::kSidrReq ? spi::SidrRequest{}.data.size()
                                                               : spi::SidrReply{}.data.size();
  check(message->params.private_data.size() == room && message->params.qpn < 1U << 24U,
        "a SIDR message is in range");
}

class CmClient final : private ConnectionManager::Host {
 public:
  void step(unsigned which, Input& input) {
    if (which == kMessage) {
      cm::Datagram mad{};
      std::ranges::copy(input.bytes(input.number()), mad.begin());
      check_sidr(mad);
      manager_.receive(fuzzed_path(), mad, now_);
    } else if (which == kConnect) {
      Side& side = sides_.emplace_back();
      side.id = manager_.connect(fuzzed_path(), {.qpn = 2}, side, now_);
    } else if (which == kWait) {
      if (manager_.deadline() != soft::kNever) manager_.on_deadline(now_ = manager_.deadline());
    } else if (!sides_.empty()) {
      act(which, std::next(sides_.begin(), input.number() % std::ssize(sides_)));
    }
  }

  void finish() {
    while (!sides_.empty()) act(kRelease, sides_.begin());
    for (int waits = 0; manager_.deadline() != soft::kNever; ++waits) {
      check(waits < 100'000, "every connection is forgotten in the end");
      manager_.on_deadline(now_ = manager_.deadline());
    }
    check(!manager_.has_closing_connections(), "no disconnect stays unanswered for ever");
  }

 private:
  struct Side final : ConnectionManager::Observer {
    enum State : std::uint8_t {
      kConnecting,
      kReplied,
      kRequested,
      kAccepted,
      kEstablished,
      kClosed
    };

    void on_reply(CmParams&& /*peers*/) noexcept override { move(kConnecting, kReplied); }
    void on_established() noexcept override { move(kAccepted, kEstablished); }
    void on_closed(HRESULT /*cause*/, soft::ConnParams&& /*rejection*/) noexcept override {
      check(std::exchange(state, kClosed) != kClosed, "a connection closes once");
    }
    void move(State from, State to) {
      check(std::exchange(state, to) == from, "events come in order");
    }

    ConnectionManager::Id id = 0;
    State state = kConnecting;
  };

  void act(unsigned which, std::list<Side>::iterator side) {
    const bool undecided = side->state == Side::kReplied || side->state == Side::kRequested;
    if (which == kAccept && undecided) {
      if (std::exchange(side->state, Side::kAccepted) == Side::kRequested) {
        manager_.accept(side->id, {.qpn = 2}, now_);
      } else {
        manager_.complete(side->id);
      }
    } else if (which == kReject && undecided) {
      side->state = Side::kClosed;
      manager_.reject(side->id, {});
    } else if (which == kFirstPacket && side->state == Side::kAccepted) {
      manager_.on_first_packet(side->id);
    } else if (which == kRelease) {
      manager_.release(side->id, now_);
      sides_.erase(side);
    }
  }

  void send(const soft::roce::Path& /*path*/, soft::roce::Mad mad) noexcept override {
    check(cm::decode(mad, AF_INET).has_value(), "our messages are well formed");
  }

  bool on_request(ConnectionManager::Id id, const soft::roce::Path& path,
                  CmParams&& peers) noexcept override {
    check(peers.mtu >= 256 && peers.mtu <= 4096 && peers.first_psn < 1U << 24U,
          "a request is in range");
    if (path.local.port() != fuzzed_path().local.port()) return false;
    Side& side = sides_.emplace_back();
    side.id = id;
    side.state = Side::kRequested;
    manager_.observe(id, side);
    return true;
  }

  soft::Time now_{};
  std::list<Side> sides_;
  ConnectionManager manager_{*this, std::chrono::seconds(2),
                             [next = kFirstRandom]() mutable { return next++; }};
};

void run_cm(Input input) {
  CmClient client;
  while (!input.empty()) client.step(input.number() % kCmSteps, input);
  client.finish();
}

std::vector<Data> cm_seeds() {
  using enum cm::Kind;
  std::vector<Data> seeds;
  for (const auto& kinds : {std::vector{kReq, kRtu, kDreq}, std::vector{kMra, kRep, kDreq, kDrep},
                            std::vector{kRej}, std::vector{kSidrReq, kSidrRep}}) {
    // The id is one of the first few numbers that the manager draws.
    for (std::uint32_t id = kFirstRandom; id < kFirstRandom + 5; ++id) {
      Data& seed = seeds.emplace_back();
      if (kinds[0] != kReq) append(seed, {kConnect});
      for (const cm::Kind kind : kinds) {
        const cm::Datagram mad =
            cm::encode({kind, 1, 9, id, 1, {.qpn = 2}, cm::Subject::kReq}, {}, fuzzed_path());
        append(seed, {kMessage, 200});
        append(seed, soft::ConstBytes(mad).first(200));
        append(seed, {kAccept, 0, kWait});
      }
    }
  }
  return seeds;
}

const bool cm_added = add_target({"cm", run_cm, cm_seeds});

}  // namespace
}  // namespace ndverbs::fuzz
