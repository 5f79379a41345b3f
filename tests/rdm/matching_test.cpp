// Seeded random programs on three engines, judged by a model that keeps receives and messages in
// plain lists. The model takes each step first, so that every completion can be checked as it
// comes.
#include <cerrno>
#include <list>
#include <random>

#include "network.hpp"

namespace ndverbs::rdm {
namespace {

constexpr std::size_t kNodes = 3;
constexpr std::size_t kMinMultiReceive = 100;

struct Sent {
  std::size_t from;
  std::size_t to;
  Operation operation;
  std::uint64_t tag;
  std::optional<std::uint64_t> data;
  std::string bytes;
  Job* job;
  bool is_cut = false;  // Its connection has closed since it was posted.
};

struct Posted {
  struct Part {
    const Sent* message;
    std::size_t offset;
  };

  bool fits(const Sent& message) const {
    return message.operation == operation && ((message.tag ^ tag) & ~ignore) == 0 &&
           from.value_or(message.from) == message.from;
  }

  std::size_t at;
  Operation operation;
  std::uint64_t tag = 0;
  std::uint64_t ignore = 0;
  std::optional<std::size_t> from;
  Job* job = nullptr;
  bool is_multi = false;
  bool is_peek = false;
  std::size_t used = 0;
  std::vector<Part> due;  // The messages that it has matched, and has yet to report.
  bool is_listed = false;
  int error = 0;  // What it is to report in place of a message.
  bool is_over = false;
};

class Model {
 public:
  void arrive(const Sent& message) {
    for (Posted* receive : std::vector(receives.begin(), receives.end())) {
      if (receive->fits(message) && take(*receive, message)) return;
    }
    messages.push_back(&message);
  }

  void post(Posted& receive) {
    receives.push_back(&receive);
    receive.is_listed = true;
    while (const Sent* message = receive.is_listed ? first_for(receive) : nullptr) {
      if (take(receive, *message)) messages.remove(message);
    }
  }

  const Sent* first_for(const Posted& receive) const {
    for (const Sent* message : messages) {
      if (receive.fits(*message)) return message;
    }
    return nullptr;
  }

  void unlist(Posted& receive) {
    receives.remove(&receive);
    receive.is_listed = false;
  }

  std::list<Posted*> receives;
  std::list<const Sent*> messages;
  std::list<std::pair<Posted*, const Sent*>> claims;

 private:
  // A multi-receive buffer truncates only its first message.
  bool take(Posted& receive, const Sent& message) {
    const std::size_t room = receive.job->bytes.size() - receive.used;
    const bool takes = receive.used == 0 || message.bytes.size() <= room;
    const std::size_t size = std::min(room, message.bytes.size());
    if (takes) receive.due.push_back({&message, std::exchange(receive.used, receive.used + size)});
    if (!takes || !receive.is_multi || room - size < kMinMultiReceive) unlist(receive);
    return takes;
  }
};

class Program {
 public:
  explicit Program(unsigned seed) : random_(seed), closes_(seed % 2 == 0) {
    for (Node& node : nodes_) {
      node.engine.limits().min_multi_receive = kMinMultiReceive;
      if (one_in(4)) node.engine.limits().unexpected_bytes = 20'000;
    }
    for (std::size_t link = 0; link < kNodes; ++link) open(link);
  }

  void run() {
    for (int step = 0; step < 400 && !testing::Test::HasFailure(); ++step) act(below(kNodes));
    for (std::size_t link = 0; link < kNodes; ++link) {
      if (!links_[link]) open(link);
    }
    while (drain()) {
    }
    for (const Model& model : models_) {
      while (!model.receives.empty()) cancel(*model.receives.front());
    }
    check_that_all_is_over();
  }

  ~Program() {
    for (std::size_t link = 0; link < kNodes; ++link) close(link);
  }

 private:
  std::size_t below(std::size_t bound) { return random_() % bound; }
  bool one_in(std::size_t count) { return below(count) == 0; }

  std::size_t any_size() {
    constexpr std::size_t kEdges[]{0,
                                   1,
                                   kEagerLimit,
                                   kEagerLimit + 1,
                                   2 * kEagerLimit,
                                   kSegmentedSize,
                                   kSegmentedLimit,
                                   kRendezvousSize,
                                   kRendezvousSize + 30'000};
    return one_in(2) ? below(300) : kEdges[below(std::size(kEdges))];
  }

  void act(std::size_t at) {
    Model& model = models_[at];
    const std::size_t choice = below(100);
    if (choice < 20) {
      send(at, (at + 1 + below(kNodes - 1)) % kNodes);
    } else if (choice < 36) {
      receive(any_receive(at));
    } else if (choice < 42) {
      peek(any_receive(at), static_cast<Engine::AfterPeek>(below(3)));
    } else if (choice < 44) {
      if (!model.claims.empty()) take_claim(model);
    } else if (choice < 48) {
      if (!posted_.empty()) cancel(posted_[posted_.size() - 1 - below(posted_.size()) / 4]);
    } else if (!links_[at]) {
      open(at);
    } else if (choice < 50 && closes_) {
      close(at);
    } else {
      for (std::size_t count = below(12); count != 0; --count)
        (one_in(2) ? links_[at]->a : links_[at]->b).step(one_in(2));
    }
  }

  // Link N joins node N to the next.
  void open(std::size_t link) {
    const std::size_t next = (link + 1) % kNodes;
    const bool has_credits = !one_in(4);
    Link& made = links_[link].emplace(
        nodes_[link], nodes_[next],
        LinkOptions{std::size_t{4} << below(3), has_credits, !has_credits, 1 + below(8)});
    made.a.before_arrival = [=, this](const Header& header) { arrive(link, next, header); };
    made.b.before_arrival = [=, this](const Header& header) { arrive(next, link, header); };
  }

  void close(std::size_t link) {
    if (!links_[link]) return;
    const auto cut = [&](const End& end, std::size_t from, std::size_t to) {
      // An end that was never established leaves its sends for the next connection.
      if (!end.connection.is_established()) return;
      on_the_way_[from][to].clear();
      for (Sent& message : sent_) message.is_cut |= message.from == from && message.to == to;
    };
    cut(links_[link]->a, link, (link + 1) % kNodes);
    cut(links_[link]->b, (link + 1) % kNodes, link);
    EXPECT_FALSE(links_[link]->a.aborted || links_[link]->b.aborted);
    links_[link].reset();
  }

  // The model is told only that a message begins. It must be the oldest that is on its way.
  void arrive(std::size_t from, std::size_t to, const Header& header) {
    if (header.type != PacketType::kEager && header.type != PacketType::kRendezvous &&
        (header.type != PacketType::kSegment || header.segment_kind() != SegmentKind::kFirst)) {
      return;
    }
    ASSERT_FALSE(on_the_way_[from][to].empty());
    models_[to].arrive(*on_the_way_[from][to].front());
    on_the_way_[from][to].pop_front();
  }

  void send(std::size_t from, std::size_t to) {
    const bool is_tagged = !one_in(3);
    Job& job = nodes_[from].new_job(payload(any_size(), sent_.size()));
    const Sent& message =
        sent_.emplace_back(Sent{from, to, is_tagged ? Operation::kTagged : Operation::kMessage,
                                is_tagged ? any_tag() : 0, std::nullopt, job.bytes, &job});
    if (one_in(2)) sent_.back().data = ~sent_.size();
    on_the_way_[from][to].push_back(&message);
    job.on_completion = [&](const Request& request) {
      EXPECT_TRUE(!request.failure || message.is_cut);
      job.bytes.assign(job.bytes.size(), '!');
    };
    RequestPtr request = nodes_[from].request(message.operation, job, 1 + below(kMaxBuffers));
    request->tag = message.tag;
    request->data = message.data;
    nodes_[from].transmit(nodes_[to], std::move(request));
  }

  std::uint64_t any_tag() { return below(3) | std::uint64_t{below(2)} << 63; }

  Posted& any_receive(std::size_t at) {
    constexpr std::uint64_t kMasks[]{0, 0, 1, 3, std::uint64_t{1} << 63, UINT64_MAX};
    Posted& receive = posted_.emplace_back(Posted{at, Operation::kMessage});
    if (!one_in(3)) {
      receive.operation = Operation::kTagged;
      receive.tag = any_tag();
      receive.ignore = kMasks[below(std::size(kMasks))];
    }
    if (one_in(3)) receive.from = (at + 1 + below(kNodes - 1)) % kNodes;
    return receive;
  }

  RequestPtr request_for(Posted& receive, std::size_t size) {
    Node& node = nodes_[receive.at];
    if (receive.job == nullptr) receive.job = &node.new_job({});
    receive.job->bytes.assign(size, '-');
    receive.job->on_completion = [&, this](const Request& request) { check(receive, request); };
    RequestPtr request = node.request(receive.operation, *receive.job,
                                      receive.is_multi ? 1 : 1 + below(kMaxBuffers));
    request->is_receive = true;
    request->tag = receive.tag;
    request->ignore = receive.ignore;
    request->is_multi = receive.is_multi;
    if (receive.is_multi) request->start = reinterpret_cast<std::byte*>(receive.job->bytes.data());
    if (receive.from) request->peer = node.peer(nodes_[*receive.from]);
    return request;
  }

  void receive(Posted& receive) {
    receive.is_multi = receive.operation == Operation::kMessage && one_in(3);
    RequestPtr request = request_for(receive, any_size() * (receive.is_multi ? 3 : 1));
    models_[receive.at].post(receive);
    nodes_[receive.at].engine.receive(std::move(request));
  }

  void peek(Posted& receive, Engine::AfterPeek after) {
    Model& model = models_[receive.at];
    receive.is_peek = true;
    if (const Sent* message = model.first_for(receive)) {
      receive.due.push_back({message, 0});
      if (after != Engine::AfterPeek::kLeave) model.messages.remove(message);
      if (after == Engine::AfterPeek::kClaim) model.claims.emplace_back(&receive, message);
    } else {
      receive.error = ENOMSG;
    }
    nodes_[receive.at].engine.peek(request_for(receive, 0), after);
    EXPECT_TRUE(receive.is_over);
  }

  void take_claim(Model& model) {
    const auto claim = one_in(2) ? model.claims.begin() : std::prev(model.claims.end());
    Posted& receive = *claim->first;
    receive.due.push_back({claim->second, 0});
    model.claims.erase(claim);
    receive.is_over = false;
    receive.is_peek = one_in(3);
    Engine& engine = nodes_[receive.at].engine;
    EXPECT_TRUE(engine.receive_claimed(request_for(receive, any_size()), receive.is_peek));
    EXPECT_FALSE(
        engine.receive_claimed(engine.make_request(receive.operation, receive.job), false));
  }

  void cancel(Posted& receive) {
    const bool was_listed = receive.is_listed;
    if (was_listed) receive.error = ECANCELED;
    models_[receive.at].unlist(receive);
    EXPECT_EQ(nodes_[receive.at].engine.cancel(receive.job), was_listed);
  }

  void check(Posted& receive, const Request& request) {
    ASSERT_FALSE(receive.is_over) << "a completion follows the last";
    receive.is_over = !receive.is_multi || request.releases_buffer;
    if (request.is_multi || (!receive.is_multi && receive.error != 0)) {
      EXPECT_EQ(request.failure.error, receive.error);
    } else {
      check_message(receive, request);
      EXPECT_TRUE(!receive.is_over || receive.error == 0);
    }
    EXPECT_TRUE(!receive.is_over || (receive.due.empty() && !receive.is_listed));
  }

  void check_message(Posted& receive, const Request& request) {
    const std::string_view buffer = receive.job->bytes;
    const auto offset = static_cast<std::size_t>(
        receive.is_multi ? reinterpret_cast<const char*>(request.start) - buffer.data() : 0);
    const auto part = std::ranges::find_if(receive.due, [&](const Posted::Part& due) {
      const Sent& message = *due.message;
      return due.offset == offset && message.bytes.size() == request.message_size &&
             message.tag == request.tag && message.data == request.data &&
             nodes_[receive.at].peer(nodes_[message.from]).get() == request.source;
    });
    ASSERT_TRUE(part != receive.due.end()) << "the model has matched no such message";
    const Sent& message = *part->message;
    receive.due.erase(part);
    EXPECT_EQ(request.is_peek, receive.is_peek);
    if (request.failure) {
      EXPECT_TRUE(message.is_cut && message.bytes.size() > kEagerLimit && !receive.is_peek);
    } else if (!receive.is_peek) {
      const std::size_t size = std::min(message.bytes.size(), buffer.size() - offset);
      EXPECT_EQ(request.received_size(), size);
      EXPECT_TRUE(buffer.substr(offset, size) == std::string_view(message.bytes).substr(0, size));
      EXPECT_TRUE(receive.is_multi ||
                  buffer.substr(size) == std::string(buffer.size() - size, '-'));
    }
  }

  // Returns whether there was anything left to carry or to receive.
  bool drain() {
    bool has_moved = false;
    for (std::size_t at = 0; at < kNodes; ++at) {
      Model& model = models_[at];
      has_moved |= links_[at]->settle() || !model.claims.empty() || !model.messages.empty();
      while (!model.claims.empty()) take_claim(model);
      while (!model.messages.empty()) {
        const Sent& message = *model.messages.back();
        receive(posted_.emplace_back(Posted{at, message.operation, message.tag}));
      }
    }
    return has_moved;
  }

  void check_that_all_is_over() {
    for (const Sent& message : sent_) EXPECT_EQ(message.job->completions, 1);
    for (const Posted& receive : posted_) EXPECT_TRUE(receive.is_over);
    for (const Node& node : nodes_) {
      EXPECT_TRUE(node.regions.empty());
      for (const auto& [other, peer] : node.peers) {
        EXPECT_EQ(peer->unexpected_bytes, 0U);
        // The engine's pool hides a leak from the sanitizers, but each request holds its peer.
        EXPECT_EQ(peer.use_count(), 2);
      }
    }
  }

  std::mt19937 random_;
  bool closes_;
  std::deque<Sent> sent_;
  std::deque<Posted> posted_;
  std::deque<const Sent*> on_the_way_[kNodes][kNodes];
  Model models_[kNodes];
  Node nodes_[kNodes];
  std::optional<Link> links_[kNodes];
};

TEST(Matching, FollowsTheModelInRandomPrograms) {
  const auto setting = [](const char* name, const char* fallback) {
    const char* text = std::getenv(name);
    return static_cast<unsigned>(std::stoul(text != nullptr ? text : fallback));
  };
  const unsigned first = setting("NDVERBS_TEST_SEED", "0");
  const unsigned end = first + setting("NDVERBS_TEST_PROGRAMS", "100");
  for (unsigned seed = first; seed != end && !HasFailure(); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    Program(seed).run();
  }
}

}  // namespace
}  // namespace ndverbs::rdm
