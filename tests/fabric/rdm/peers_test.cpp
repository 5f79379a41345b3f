// Connecting on demand, and peers that come late, go or are not there.
#include <optional>
#include <thread>

#include "fabric/rdm/node.hpp"
#include "support/child.hpp"
#include "support/log.hpp"

namespace ndverbs::test {
namespace {

std::string text_of(const HostPort& address) { return address.host + ":" + address.port; }

TEST(RdmConnect, ReachesItselfAndOthersOnEachFamily) {
  for (const std::string& host : {loopback(), std::string("::1")}) {
    const auto [a, b] = Nodes({.address = {host, "0"}});
    EXPECT_EQ(a.name().size(), host == "::1" ? 28U : 16U);
    const fi_addr_t self = a.insert(a.name());
    for (const std::size_t size : kProtocolSizes) {
      EXPECT_EQ(deliver(a, a, size, self).source, self);
      EXPECT_EQ(deliver(a, b, size).source, kPeer);
    }
  }
}

TEST(RdmConnect, AllSendToAllAsTheirFirstAct) {
  constexpr std::size_t kCount = 4;
  const std::array<Node, kCount> nodes;
  std::vector<std::string> messages;
  for (const Node& node : nodes) {
    for (const Node& peer : nodes) node.insert(peer.name());
    messages.push_back(pattern(kProtocolSizes[messages.size() % 3], messages.size()));
  }
  for (std::size_t from = 0; from < kCount; ++from) {
    for (fi_addr_t to = 0; to < kCount; ++to) nodes[from].send(messages[from], 0, to);
  }
  for (const Node& node : nodes) {
    for (fi_addr_t from = 0; from < kCount; ++from) {
      std::string arrived = blank(messages[from].size());
      node.receive(arrived, 0, from);
      EXPECT_EQ(node.received().source, from);
      EXPECT_TRUE(arrived == messages[from]);
    }
  }
  for (const Node& node : nodes) {
    for (std::size_t send = 0; send < kCount; ++send) node.sent();
  }
}

TEST(RdmConnect, InjectsArriveThoughTheSenderClosesAtOnce) {
  Nodes nodes;
  const std::string message = pattern(kEagerLimit);
  constexpr int kCount = 12;
  for (int count = 0; count < kCount; ++count)
    must(repeat([&] { return fi_tinject(nodes.a.ep(), message.data(), kEagerLimit, kPeer, 0); }));
  nodes.a.endpoint.reset();
  for (int count = 0; count < kCount; ++count) {
    std::string arrived = blank(message.size());
    nodes.b.receive(arrived);
    nodes.b.received();
    EXPECT_TRUE(arrived == message);
  }
}

// An address that nothing listens on, at least until a node is given it.
struct Vacancy {
  Vacancy() {
    const Node node({.is_enabled = false});
    address = node.address();
    name = node.name();
  }

  HostPort address;
  std::string name;
};

TEST(RdmConnect, LateServerIsReachedByASleepingClient) {
  const Node client({.is_polled = false});
  const Vacancy vacancy;
  const std::string message = "ping";
  client.send(message, 0, client.insert(vacancy.name));
  EXPECT_TRUE(stays_empty(*client.tx));
  const Node server(
      {.hints = [](fi_info& hints) { hints.domain_attr->data_progress = FI_PROGRESS_AUTO; },
       .address = vacancy.address});
  await_success(*client.tx);
  EXPECT_EQ(server.peek(0).len, message.size());
}

TEST(RdmConnect, SendToNobodyFailsAndNamesTheAddress) {
  const ScopedVariable timeout("NDVERBS_RDM_TIMEOUT_MS", "100");
  const Node client;
  const Vacancy vacancy;
  client.insert(vacancy.name);
  const std::string message = "ping";
  for (const std::uint64_t tag : {1, 2}) client.send(message, tag);
  for (const std::uint64_t tag : {1, 2}) {
    const Entry entry = client.sent(FI_ETIMEDOUT);
    EXPECT_EQ(entry.op_context, context(tag));
    EXPECT_NE(entry.text.find(text_of(vacancy.address)), std::string::npos) << entry.text;
  }
  // An inject has no entry, so its call fails and the log has the address.
  const Log log([&] {
    EXPECT_EQ(repeat([&] { return fi_inject(client.ep(), "", 0, kPeer); }), -FI_ETIMEDOUT);
  });
  EXPECT_TRUE(log.has_one_warning({text_of(vacancy.address), "NDVERBS_RDM_TIMEOUT_MS"}));
}

TEST(RdmConnect, InjectToNobodyFailsThoughItIsRepeatedLongAfterTheTimeout) {
  const ScopedVariable timeout("NDVERBS_RDM_TIMEOUT_MS", "100");
  const Node client;
  const Vacancy vacancy;
  client.insert(vacancy.name);
  EXPECT_EQ(fi_inject(client.ep(), "", 0, kPeer), -FI_EAGAIN);
  const std::string message = "ping";
  client.send(message, 1);
  client.sent(FI_ETIMEDOUT);
  std::this_thread::sleep_for(std::chrono::milliseconds(200));
  EXPECT_EQ(fi_inject(client.ep(), "", 0, kPeer), -FI_ETIMEDOUT);
}

TEST(RdmConnect, PeerThatDoesNotPollIsWaitedForLongerThanAnAbsentOne) {
  const ScopedVariable timeouts[] = {{"NDVERBS_RDM_TIMEOUT_MS", "100"},
                                     {"NDVERBS_RDM_SILENCE_MS", "60s"}};
  const Node client;
  const Node busy({.is_polled = false});
  const std::string message = "ping";
  client.send(message, 1, client.insert(busy.name()));
  client.send(message, 2, client.insert(Vacancy().name));
  EXPECT_EQ(client.sent(FI_ETIMEDOUT).op_context, context(2));
  poll_until([&] {
    fi_cq_tagged_entry entry{};
    return is_empty(*busy.rx) && fi_cq_read(client.tx.get(), &entry, 1) == 1;
  });
}

TEST(RdmConnect, SendToAnAbsentPeerCanBeCancelled) {
  const Node client;
  const std::string message = "ping";
  client.send(message, 1, client.insert(Vacancy().name));
  must(fi_cancel(&client.ep()->fid, context(1)));
  EXPECT_EQ(client.sent(FI_ECANCELED).op_context, context(1));
}

TEST(RdmConnect, SendsWaitForRoomInTheQueueOfAnAbsentPeer) {
  const Node client({.hints = [](fi_info& hints) { hints.tx_attr->size = 4; }});
  client.insert(Vacancy().name);
  for (int count = 0; count < 4; ++count) must(fi_send(client.ep(), "", 0, nullptr, kPeer, {}));
  EXPECT_EQ(fi_send(client.ep(), "", 0, nullptr, kPeer, nullptr), -FI_EAGAIN);
}

// Leaves large sends waiting for kPeer's receives, and expects `end_peer` to fail each of them.
void expect_sends_to_fail(const Node& node, const HostPort& peer,
                          const std::function<void()>& end_peer) {
  const Node other;
  const fi_addr_t to_other = node.insert(other.name());
  const std::string large = pattern(kLarge);
  for (const std::uint64_t tag : {1, 2}) node.send(large, tag);
  const fi_msg_tagged behind{.addr = kPeer, .tag = 3};
  must(fi_tsendmsg(node.ep(), &behind, FI_DELIVERY_COMPLETE));
  node.sent();
  deliver(node, other, kLarge, to_other);
  end_peer();
  const std::array entries{next_entry(*node.tx), next_entry(*node.tx)};
  EXPECT_EQ(std::min(entries[0].op_context, entries[1].op_context), context(1));
  EXPECT_EQ(std::max(entries[0].op_context, entries[1].op_context), context(2));
  for (const Entry& entry : entries) {
    EXPECT_EQ(entry.err, FI_ECONNRESET);
    EXPECT_NE(entry.text.find(text_of(peer)), std::string::npos) << entry.text;
  }
  deliver(node, other, kLarge, to_other);
}

TEST(RdmLostPeer, CloseFailsLargeSendsAndTheRestartedPeerIsReached) {
  const Node node;
  std::optional<Node> peer(std::in_place);
  const HostPort address = peer->address();
  node.insert(peer->name());
  expect_sends_to_fail(node, address, [&] { peer.reset(); });
  peer.emplace(NodeOptions{.address = address});
  deliver(node, *peer, kLarge);

  // This time the restarted peer speaks first.
  peer.emplace(NodeOptions{.address = address});
  peer->insert(node.name());
  EXPECT_EQ(deliver(*peer, node, kLarge).source, kPeer);
  deliver(node, *peer, kLarge);
}

TEST(RdmLostPeer, LargeMessageOfAClosedSenderFailsItsReceive) {
  Nodes nodes;
  std::string bytes = pattern(kLarge);
  nodes.a.send(bytes, 1);
  nodes.b.peek(1);
  nodes.a.endpoint.reset();
  nodes.b.receive(bytes, 1);
  const Entry entry = next_entry(*nodes.b.rx);
  EXPECT_NE(entry.err, 0);
  EXPECT_EQ(entry.op_context, context(1));
}

TEST(RemotePeer, RdmDeathFailsLargeSendsWhileOthersGoOn) {
  if (const auto port = child_argument()) {
    const Node child({.address = {"127.0.0.2", "0"}});  // RoCE gives an address to one process.
    fi_av_insertsvc(child.av.get(), loopback().c_str(), port->c_str(), nullptr, 0, nullptr);
    const std::string name = child.name();
    child.send(name);
    child.sent();
    next_completion(*child.rx);
    return;
  }
  const Node node;
  const auto process = start_child(node.address().port);
  std::string name = node.name();
  node.receive(name);
  await_success(*node.rx);
  node.insert(name);
  expect_sends_to_fail(node, host_port(name.data()), [&] { process->kill(); });
}

}  // namespace
}  // namespace ndverbs::test
