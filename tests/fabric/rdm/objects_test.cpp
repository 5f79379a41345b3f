// Address vectors, and the setting up of an endpoint.
#include "fabric/rdm/node.hpp"
#include "os/address.hpp"

namespace ndverbs::test {
namespace {

TEST(RdmAddressVector, EachTypeInsertsLooksUpAndRemoves) {
  const Node first;
  const Node second;
  for (const fi_av_type type : {FI_AV_MAP, FI_AV_TABLE}) {
    const Node node({.av_type = type});
    fid_av* av = node.av.get();
    const std::string names = first.name() + second.name();
    std::array<fi_addr_t, 2> peers{};
    ASSERT_EQ(fi_av_insert(av, names.data(), 2, peers.data(), 0, nullptr), 2);
    if (type == FI_AV_TABLE) {
      EXPECT_EQ(peers, (std::array<fi_addr_t, 2>{0, 1}));
    }
    deliver(node, first, 1, peers[0]);

    std::string found = blank(sizeof(sockaddr_in));
    std::size_t length = 4;
    must(fi_av_lookup(av, peers[1], found.data(), &length));
    EXPECT_EQ(found, second.name().substr(0, 4) + blank(found.size() - 4));
    must(fi_av_lookup(av, peers[1], found.data(), &length));
    EXPECT_EQ(found, second.name());

    must(fi_av_remove(av, peers.data(), 2, 0));
    EXPECT_EQ(fi_av_remove(av, peers.data(), 1, 0), -FI_EINVAL);
    EXPECT_EQ(fi_av_lookup(av, peers[0], found.data(), &length), -FI_EINVAL);
    EXPECT_EQ(fi_send(node.ep(), "", 0, nullptr, peers[0], nullptr), -FI_EINVAL);
    // The index that the first peer had now leads to the second.
    const HostPort address = second.address();
    ASSERT_EQ(fi_av_insertsvc(av, address.host.c_str(), address.port.c_str(), &peers[1], 0, {}), 1);
    EXPECT_EQ(peers[1], peers[0]);
    deliver(node, second, 1, peers[1]);
    deliver(node, first, 1, node.insert(first.name()));
  }
}

TEST(RdmAddressVector, PrintsAddressesAndReportsBadOnes) {
  const Node node;
  const std::string name = node.name();
  const std::string expected = "fi_sockaddr_in://127.0.0.1:" + node.address().port;
  std::array<char, 64> text{};
  std::size_t length = 6;
  EXPECT_STREQ(fi_av_straddr(node.av.get(), name.data(), text.data(), &length), "fi_so");
  EXPECT_EQ(length, expected.size() + 1);
  EXPECT_EQ(fi_av_straddr(node.av.get(), name.data(), text.data(), &length), expected);

  const std::string no_port = std::string(name).replace(2, 2, 2, '\0');
  const std::string wildcard = std::string(name).replace(4, 4, 4, '\0');
  const std::string names = no_port + wildcard + blank(name.size()) + name;
  std::array<fi_addr_t, 4> peers{};
  std::array<int, 4> errors{};
  EXPECT_EQ(fi_av_insert(node.av.get(), names.data(), 4, peers.data(), FI_SYNC_ERR, &errors), 1);
  for (std::size_t at = 0; at < peers.size(); ++at) {
    EXPECT_EQ(peers[at], at == 3 ? kPeer : FI_ADDR_NOTAVAIL);
    EXPECT_EQ(errors[at] == 0, at == 3);
  }

  Fid<fid_av> other;
  fi_av_attr attributes{.type = FI_AV_UNSPEC, .name = "shared"};
  EXPECT_EQ(fi_av_open(node.domain.get(), &attributes, Out(other), nullptr), -FI_ENOSYS);
  attributes.name = nullptr;
  must(fi_av_open(node.domain.get(), &attributes, Out(other), nullptr));
  EXPECT_NE(attributes.type, FI_AV_UNSPEC);
}

TEST(RdmObjects, CallsOutOfOrderAreRefused) {
  const Node node({.has_counters = true});
  const Node foreign;
  for (fid* busy : {&node.av->fid, &node.tx->fid, &node.sends->fid, &node.domain->fid})
    EXPECT_EQ(fi_close(busy), -FI_EBUSY);
  EXPECT_EQ(fi_ep_bind(node.ep(), &node.av->fid, 0), -FI_EOPBADSTATE);
  EXPECT_EQ(fi_setname(&node.ep()->fid, node.name().data(), sizeof(sockaddr_in)), -FI_EOPBADSTATE);

  Fid<fid_ep> ep;
  must(fi_endpoint(node.domain.get(), node.info.get(), Out(ep), nullptr));
  EXPECT_EQ(fi_tsend(ep.get(), "", 0, nullptr, kPeer, 0, nullptr), -FI_EOPBADSTATE);
  EXPECT_EQ(fi_recv(ep.get(), nullptr, 0, nullptr, kPeer, nullptr), -FI_EOPBADSTATE);
  EXPECT_EQ(fi_enable(ep.get()), -FI_ENOAV);
  EXPECT_EQ(fi_ep_bind(ep.get(), &foreign.av->fid, 0), -FI_EINVAL);
  must(fi_ep_bind(ep.get(), &node.av->fid, 0));
  EXPECT_EQ(fi_enable(ep.get()), -FI_ENOCQ);
  EXPECT_EQ(fi_ep_bind(ep.get(), &foreign.tx->fid, FI_TRANSMIT), -FI_EINVAL);
  EXPECT_EQ(fi_ep_bind(ep.get(), &node.writes->fid, FI_REMOTE_WRITE), -FI_EBADFLAGS);
  EXPECT_EQ(fi_connect(ep.get(), node.name().data(), nullptr, 0), -FI_ENOSYS);
}

TEST(RdmObjects, EndpointsShareAQueueAndAVector) {
  const Node node;
  Fid<fid_ep> second;
  must(fi_endpoint(node.domain.get(), node.info.get(), Out(second), nullptr));
  must(fi_ep_bind(second.get(), &node.av->fid, 0));
  must(fi_ep_bind(second.get(), &node.tx->fid, FI_TRANSMIT | FI_RECV));
  must(fi_enable(second.get()));
  std::string arrived = blank(4);
  node.receive(arrived);
  must(fi_tsend(second.get(), "ping", 4, nullptr, node.insert(node.name()), 0, context(1)));
  EXPECT_EQ(node.sent().op_context, context(1));
  node.received();
  EXPECT_EQ(arrived, "ping");

  // A close drops what is outstanding, with no entry.
  must(fi_trecv(second.get(), arrived.data(), 4, nullptr, kPeer, 0, 0, nullptr));
  second.reset();
  EXPECT_TRUE(is_empty(*node.tx));
}

}  // namespace
}  // namespace ndverbs::test
