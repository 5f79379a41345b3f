// A post and its poll through libibverbs, beside the same ND calls made directly. Both loops are
// counted whole, less what ndnull itself executes.
#include <gtest/gtest.h>

#include <array>
#include <cstdio>
#include <future>

#include "cost/callgrind.hpp"
#include "cost/null/hook.hpp"
#include "os/completion_port.hpp"
#include "os/module.hpp"
#include "spi/nd.hpp"
#include "verbs/fixture/endpoint.hpp"

namespace ndverbs::test {
namespace {

constexpr double kMaxExtraInstructions = 88;
constexpr int kBatch = 16;

template <class Interface>
spi::Ref<Interface> nd_object(auto create) {
  void* object = nullptr;
  must(create(Interface::kIid, &object));
  return spi::Ref<Interface>(static_cast<Interface*>(object));
}

struct VerbsCost : testing::Test {
  VerbsCost() {
    std::string error;
    module = os::Module::load(os::packaged_library_path("ndnull"), error);
    const auto provider = nd_object<spi::IND2Provider>([&](const GUID& iid, void** out) {
      return module.find<spi::GetClassObject>("DllGetClassObject")({}, iid, out);
    });
    const auto adapter = nd_object<spi::IND2Adapter>(
        [&](const GUID& iid, void** out) { return provider->OpenAdapter(iid, 1, out); });
    queue = nd_object<spi::IND2CompletionQueue>([&](const GUID& iid, void** out) {
      return adapter->CreateCompletionQueue(iid, nullptr, 16, 0, 0, out);
    });
    pair = nd_object<spi::IND2QueuePair>([&](const GUID& iid, void** out) {
      return adapter->CreateQueuePair(iid, queue.get(), queue.get(), nullptr, 1, 1, 1, 1, 0, out);
    });
    connect(end);
  }

  static void connect(End& side) {
    side.create_queue_pair();
    must(rdma_connect(side.id.get(), nullptr));
    await_event(*side.events, RDMA_CM_EVENT_ESTABLISHED);
  }

  // Each callable posts `requests`, of which `Signaled` complete, and returns 0 if it could.
  template <int Signaled = 1>
  double compare(const char* name, auto direct, auto through_verbs, ibv_cq* completions,
                 int requests = 1) {
    int failures = 0;
    const Cost base = cost_of([&failures, direct, results = queue.get()] {
      spi::Result taken[Signaled];
      if (direct() != 0 || results->GetResults(taken, Signaled) != Signaled) ++failures;
    });
    const Cost ours = cost_of([&failures, through_verbs, completions] {
      ibv_wc entries[Signaled];
      if (through_verbs() != 0 || ibv_poll_cq(completions, Signaled, entries) != Signaled)
        ++failures;
    });
    const double extra = (ours.instructions_with_caller - base.instructions_with_caller) / requests;
    std::printf("%s: %g instructions more than ND, %g in the library\n", name, extra,
                ours.instructions / requests);
    EXPECT_EQ(failures, 0);
    return extra;
  }

  os::Module module;
  spi::Ref<spi::IND2CompletionQueue> queue;
  spi::Ref<spi::IND2QueuePair> pair;
  spi::Sge buffer{};
  End end{"127.0.0.1", 1};
  ibv_send_wr* bad_send = nullptr;
  ibv_recv_wr* bad_receive = nullptr;
};

TEST_F(VerbsCost, BatchesCostNoMoreForARequestThanALoneSend) {
  ibv_send_wr work = end.request(IBV_WR_SEND, pattern(512));
  const auto send = [&, nd = pair.get()] { return nd->Send(&buffer, &buffer, 1, 0); };
  const auto post = [&, qp = end.id->qp] { return ibv_post_send(qp, &work, &bad_send); };
  const double lone = compare("send", send, post, end.sends.get());
  EXPECT_LE(lone, kMaxExtraInstructions);

  const auto repeated = [](auto once) {
    return [once] {
      int status = 0;
      for (int count = 0; count < kBatch; ++count) status |= once();
      return status;
    };
  };
  EXPECT_LE(compare<kBatch>("poll", repeated(send), repeated(post), end.sends.get(), kBatch), lone);

  std::array<ibv_send_wr, kBatch - 1> chain{};
  for (ibv_send_wr& link : chain) {
    link = work;
    link.send_flags = 0;
    link.next = &link == &chain.back() ? &work : &link + 1;
  }
  const auto send_chain = [&, nd = pair.get()] {
    for (int count = 1; count < kBatch; ++count)
      nd->Send(&buffer, &buffer, 1, spi::kOpSilentSuccess);
    return send();
  };
  const auto post_chain = [&, qp = end.id->qp] {
    return ibv_post_send(qp, chain.data(), &bad_send);
  };
  EXPECT_LE(compare("chain", send_chain, post_chain, end.sends.get(), kBatch), lone);
}

TEST_F(VerbsCost, Write) {
  ibv_send_wr work = end.request(IBV_WR_RDMA_WRITE, pattern(512), 0, &end.memory(pattern(512)));
  const double extra = compare(
      "write",
      [&, nd = pair.get()] {
        return nd->Write(&buffer, &buffer, 1, work.wr.rdma.remote_addr, work.wr.rdma.rkey, 0);
      },
      [&, qp = end.id->qp] { return ibv_post_send(qp, &work, &bad_send); }, end.sends.get());
  EXPECT_LE(extra, kMaxExtraInstructions + kRemoteInstructions);
}

TEST_F(VerbsCost, ThreadOnItsOwnQueuesDoesNotWaitForAPost) {
  End other{"127.0.0.1", 1};
  connect(other);
  std::future<void> work;
  null::Hook inside_post = [&] {
    work = std::async(std::launch::async, [&] {
      other.post_send("text");
      await_success(*other.sends);
      end.post_receive(8);
      await_success(*end.receives);
    });
    EXPECT_EQ(work.wait_for(std::chrono::milliseconds(kTimeoutMs)), std::future_status::ready);
  };
  end.post_send(pattern(null::kHookLength), reinterpret_cast<std::uintptr_t>(&inside_post));
  work.get();
}

TEST_F(VerbsCost, Receive) {
  ibv_recv_wr work{0, nullptr, &end.memory(pattern(512)).sge, 1};
  const double extra = compare(
      "receive", [&, nd = pair.get()] { return nd->Receive(&buffer, &buffer, 1); },
      [&, qp = end.id->qp] { return ibv_post_recv(qp, &work, &bad_receive); }, end.receives.get());
  EXPECT_LE(extra, kMaxExtraInstructions);
}

}  // namespace
}  // namespace ndverbs::test
