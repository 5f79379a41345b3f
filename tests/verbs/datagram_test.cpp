// UD queue pairs, address handles and RDMA_PS_UDP.
#include <gtest/gtest.h>

#include <array>

#include "verbs/fixture/station.hpp"

namespace ndverbs::test {
namespace {

struct RoceUd : testing::Test {
  RoceUd() {
    one.bring_to(IBV_QPS_RTS);
    other.bring_to(IBV_QPS_RTS);
  }

  // A datagram from `one` to `other`.
  ibv_send_wr datagram(std::string contents, std::uint32_t qkey = kQkey) {
    ibv_send_wr work = one.request(IBV_WR_SEND, std::move(contents));
    work.wr.ud = {handle.get(), other.qp->qp_num, qkey};
    return work;
  }
  void send(std::string contents, std::uint32_t qkey = kQkey) {
    must(one.run(datagram(std::move(contents), qkey)).status);
  }
  void use_gid(std::uint8_t index) {
    ibv_ah_attr vector = vector_to_self(*one.context, index);
    handle.reset(made(ibv_create_ah(one.pd.get(), &vector)));
  }

  Station one{IBV_QPT_UD};
  Station other{IBV_QPT_UD};
  Owned<ibv_ah> handle{made(ibv_create_ah(one.pd.get(), &one.attributes.ah_attr))};
};

TEST_F(RoceUd, AReceiveBeginsWithTwentyZerosAndTheIpv4Header) {
  const Memory& target = other.post_receive(kGrhBytes + 5);
  ibv_send_wr work = datagram("hello");
  work.opcode = IBV_WR_SEND_WITH_IMM;
  work.imm_data = htonl(7);
  EXPECT_EQ(one.run(work).opcode, IBV_WC_SEND);
  const ibv_wc entry = await_success(*other.receives);
  EXPECT_EQ(std::tuple(entry.opcode, entry.byte_len, entry.wc_flags, entry.imm_data),
            std::tuple(IBV_WC_RECV, 45U, unsigned{IBV_WC_GRH | IBV_WC_WITH_IMM}, htonl(7)));
  EXPECT_EQ(std::tuple(entry.src_qp, entry.qp_num), std::tuple(one.qp->qp_num, other.qp->qp_num));
  // The length is of the IP, UDP and transport headers, the padded payload and the ICRC.
  EXPECT_EQ(target.bytes.substr(0, 24), std::string(20, '\0') + std::string("\x45\0\0\x40", 4));
  EXPECT_EQ(target.bytes[29], IPPROTO_UDP);
  EXPECT_EQ(target.bytes.substr(32), std::string("\x7f\0\0\1\x7f\0\0\1hello", 13));
}

TEST_F(RoceUd, OverIpv6AReceiveBeginsWithThatHeader) {
  use_gid(ipv6_gid_index(*one.context));
  const Memory& target = other.post_receive(kGrhBytes + 5);
  send("hello");
  EXPECT_EQ(await_success(*other.receives).wc_flags, unsigned{IBV_WC_GRH});
  const std::string loopback = std::string(15, '\0') + '\1';
  EXPECT_EQ(target.bytes,
            std::string("\x60\0\0\0\0\x28\x11\x40", 8) + loopback + loopback + "hello");
}

TEST_F(RoceUd, AHandleFromACompletionLeadsBack) {
  for (const std::uint8_t index : {std::uint8_t{1}, ipv6_gid_index(*one.context)}) {
    use_gid(index);
    Memory& question = other.post_receive(kGrhBytes + 4);
    const Memory& answer = one.post_receive(kGrhBytes + 4);
    send("ping");
    ibv_wc entry = await_success(*other.receives);
    auto* const grh = reinterpret_cast<ibv_grh*>(question.bytes.data());
    const Owned<ibv_ah> back(made(ibv_create_ah_from_wc(other.pd.get(), &entry, grh, 1)));
    ibv_send_wr work = other.request(IBV_WR_SEND, "pong");
    work.wr.ud = {back.get(), entry.src_qp, kQkey};
    must(other.run(work).status);
    await_success(*one.receives);
    EXPECT_EQ(answer.bytes, question.bytes.substr(0, kGrhBytes) + "pong");
    *grh = {};
    EXPECT_EQ(errno_of(ibv_create_ah_from_wc(other.pd.get(), &entry, grh, 1)), EINVAL);
  }
}

TEST_F(RoceUd, AWrongQkeyIsDroppedAndItsTopBitMeansOurOwn) {
  const Memory& target = other.post_receive(kGrhBytes + 5);
  send("wrong", kQkey + 1);
  send("right", 0x80000000);
  await_success(*other.receives);
  EXPECT_EQ(target.bytes.substr(kGrhBytes), "right");
  other.attributes.qkey = 5;
  must(other.modify(IBV_QPS_RTS, IBV_QP_QKEY));
  other.post_receive(kGrhBytes + 5);
  send("stale");
  send("new", 5);
  EXPECT_EQ(await_success(*other.receives).byte_len, kGrhBytes + 3);
}

TEST_F(RoceUd, ADatagramWithNoReceiveIsNotKept) {
  send("lost");
  // One socket takes both, so the first has been read when the second arrives.
  one.post_receive(kGrhBytes);
  ibv_send_wr to_self = datagram("");
  to_self.wr.ud.remote_qpn = one.qp->qp_num;
  must(one.post(to_self));
  await_success(*one.receives);
  other.post_receive(kGrhBytes + 4);
  EXPECT_TRUE(stays_empty(*other.receives));
}

// Otherwise anybody could end the queue pair with one datagram.
TEST_F(RoceUd, AShortReceiveFailsAloneAndTheQueuePairGoesOn) {
  for (const std::size_t size : {kGrhBytes + 4, kGrhBytes - 1}) {
    other.post_receive(size);
    send("hello");
    EXPECT_EQ(next_completion(*other.receives).status, IBV_WC_LOC_LEN_ERR);
    other.post_receive(kGrhBytes + 5);
    EXPECT_TRUE(stays_empty(*other.receives));
    send("hello");
    await_success(*other.receives);
    EXPECT_EQ(other.state(), IBV_QPS_RTS);
  }
}

TEST_F(RoceUd, BadPostsAreRefusedAndTheQueuePairGoesOn) {
  ibv_port_attr port{};
  must(ibv_query_port(one.context, 1, &port));
  const std::size_t mtu = 128U << port.active_mtu;
  EXPECT_EQ(one.post(datagram(pattern(mtu + 1))), EINVAL);
  EXPECT_EQ(one.post(one.request(IBV_WR_SEND, "no handle")), EINVAL);
  EXPECT_EQ(other.post(datagram("another domain's handle")), EINVAL);
  EXPECT_EQ(one.post(one.request(IBV_WR_RDMA_WRITE, "x")), EOPNOTSUPP);
  const Memory& target = other.post_receive(kGrhBytes + mtu);
  send(pattern(mtu));
  await_success(*other.receives);
  EXPECT_TRUE(target.bytes.substr(kGrhBytes) == pattern(mtu));
}

TEST_F(RoceUd, ABadLocalKeyEndsTheQueuePairUntilItIsReset) {
  const ibv_send_wr work = datagram("x");
  ++work.sg_list->lkey;
  EXPECT_EQ(one.run(work).status, IBV_WC_LOC_PROT_ERR);
  EXPECT_EQ(one.run(datagram("x")).status, IBV_WC_WR_FLUSH_ERR);
  must(one.modify(IBV_QPS_RESET, IBV_QP_STATE));
  one.bring_to(IBV_QPS_RTR);
  EXPECT_EQ(one.post(datagram("x")), EINVAL);
  one.bring_to(IBV_QPS_RTS);
  other.post_receive(kGrhBytes + 1);
  send("x");
  await_success(*other.receives);
}

TEST_F(RoceUd, ReceivesFromASharedQueueInRtr) {
  ibv_srq_init_attr sizes{nullptr, {4, 1, 0}};
  const Owned<ibv_srq> shared(made(ibv_create_srq(other.pd.get(), &sizes)));
  other.create_queue_pair(IBV_QPT_UD, shared.get());
  other.bring_to(IBV_QPS_RTR);
  const Memory& target = other.post_receive(kGrhBytes + 6, 9);
  send("shared");
  const ibv_wc entry = await_success(*other.receives);
  EXPECT_EQ(std::tuple(entry.wr_id, entry.src_qp, entry.qp_num),
            std::tuple(9U, one.qp->qp_num, other.qp->qp_num));
  EXPECT_EQ(target.bytes.substr(kGrhBytes), "shared");
  other.qp.reset();
}

TEST_F(RoceUd, ABatchNamesEachTargetAndIsPostedWholeOrNotAtAll) {
  ibv_qp_ex* const qp = made(one.create_extended(IBV_QP_EX_WITH_SEND, IBV_QPT_UD));
  one.bring_to(IBV_QPS_RTS);
  const auto add = [&](const std::string& contents, ibv_ah* target) {
    ibv_wr_send(qp);
    ibv_wr_set_ud_addr(qp, target, other.qp->qp_num, kQkey);
    ibv_wr_set_sge_list(qp, 1, &one.memory(contents).sge);
  };
  other.post_receive(kGrhBytes + 8);
  for (const bool is_too_long : {false, true}) {
    ibv_wr_start(qp);
    add("lost", handle.get());
    add(pattern(is_too_long ? 5000 : 1), is_too_long ? handle.get() : nullptr);
    EXPECT_EQ(ibv_wr_complete(qp), EINVAL);
  }
  ibv_wr_start(qp);
  add("arrives", handle.get());
  must(ibv_wr_complete(qp));
  EXPECT_EQ(await_success(*other.receives).byte_len, kGrhBytes + 7);
}

struct RoceDatagramService : testing::Test {
  void listen(const char* host) {
    listener = create_id(server_events.get(), nullptr, RDMA_PS_UDP);
    must(rdma_bind_addr(listener.get(), resolve(host, 0, RAI_PASSIVE)->ai_src_addr));
    must(rdma_listen(listener.get(), 1));
    port = ntohs(rdma_get_src_port(listener.get()));
  }

  void ask(const char* host) {
    client = create_id(client_events.get(), nullptr, RDMA_PS_UDP);
    must(rdma_resolve_addr(client.get(), nullptr, resolve(host, port)->ai_dst_addr, kTimeoutMs));
    await_event(*client_events, RDMA_CM_EVENT_ADDR_RESOLVED);
    must(rdma_resolve_route(client.get(), kTimeoutMs));
    await_event(*client_events, RDMA_CM_EVENT_ROUTE_RESOLVED);
    std::array<char, 181> too_much{};
    rdma_conn_param params = conn_param({too_much.data(), too_much.size()});
    EXPECT_EQ(errno_of(rdma_connect(client.get(), &params)), EINVAL);
    params = conn_param("question");
    must(rdma_connect(client.get(), &params));
  }

  Owned<rdma_cm_id> take_request() {
    const CmEvent request = await_event(*server_events, RDMA_CM_EVENT_CONNECT_REQUEST);
    EXPECT_EQ(request.data, "question" + std::string(172, '\0'));
    EXPECT_EQ(rdma_get_dst_port(request.id), rdma_get_src_port(client.get()));
    return Owned<rdma_cm_id>(request.id);
  }

  CmEvent expect_unreachable(int status) {
    CmEvent answer = next_event(*client_events);
    EXPECT_EQ(std::tuple(answer.event, answer.status),
              std::tuple(RDMA_CM_EVENT_UNREACHABLE, status));
    return answer;
  }

  Owned<rdma_event_channel> server_events{made(rdma_create_event_channel())};
  Owned<rdma_event_channel> client_events{made(rdma_create_event_channel())};
  Owned<rdma_cm_id> listener;
  Owned<rdma_cm_id> client;
  std::uint16_t port = 0;
};

TEST_F(RoceDatagramService, GivesTheQueuePairBehindAPort) {
  for (const auto& [bound, host] : {std::pair{"0.0.0.0", "127.0.0.1"}, {"::1", "::1"}}) {
    listen(bound);
    ask(host);
    const Owned<rdma_cm_id> server = take_request();
    ibv_qp_init_attr initial{.cap = kDefaultSizes, .qp_type = IBV_QPT_UD};
    must(rdma_create_qp(server.get(), nullptr, &initial));
    Memory target(*server->pd, std::string(kGrhBytes + 2, '.'), kAllAccess);
    ibv_recv_wr receive{0, nullptr, &target.sge, 1};
    ibv_recv_wr* bad = nullptr;
    must(ibv_post_recv(server->qp, &receive, &bad));
    rdma_conn_param params = conn_param("answer");
    must(rdma_accept(server.get(), &params));

    CmEvent answer = await_event(*client_events, RDMA_CM_EVENT_ESTABLISHED);
    rdma_ud_param& found = answer.param.ud;
    EXPECT_EQ(answer.data, "answer" + std::string(130, '\0'));
    EXPECT_EQ(std::tuple(found.qp_num, found.qkey),
              std::tuple(server->qp->qp_num, std::uint32_t{RDMA_UDP_QKEY}));
    Station sender(*client->verbs);
    sender.create_queue_pair(IBV_QPT_UD);
    sender.bring_to(IBV_QPS_RTS);
    const Owned<ibv_ah> handle(made(ibv_create_ah(sender.pd.get(), &found.ah_attr)));
    ibv_send_wr work = sender.request(IBV_WR_SEND, "hi");
    work.wr.ud = {handle.get(), found.qp_num, found.qkey};
    must(sender.post(work));
    await_success(*server->recv_cq);
    EXPECT_EQ(target.bytes.substr(kGrhBytes), "hi");
  }
}

TEST_F(RoceDatagramService, APortWithNoListenerIsUnreachable) {
  const Listener of_connections;
  port = of_connections.port();
  ask("127.0.0.1");
  expect_unreachable(1);
}

TEST_F(RoceDatagramService, ARequestThatIsRejectedOrDestroyedIsUnreachable) {
  listen("127.0.0.1");
  ask("127.0.0.1");
  must(rdma_reject(take_request().get(), "no", 2));
  EXPECT_EQ(expect_unreachable(2).data.substr(0, 2), "no");
  ask("127.0.0.1");
  take_request();
  expect_unreachable(2);
}

TEST_F(RoceDatagramService, APortHasOneOwner) {
  listen("127.0.0.1");
  const Owned<rdma_cm_id> second = create_id(nullptr, nullptr, RDMA_PS_UDP);
  const auto address = resolve("0.0.0.0", port, RAI_PASSIVE);
  EXPECT_EQ(errno_of(rdma_bind_addr(second.get(), address->ai_src_addr)), EADDRINUSE);
  listener.reset();
  EXPECT_EQ(rdma_bind_addr(second.get(), address->ai_src_addr), 0);
}

}  // namespace
}  // namespace ndverbs::test
