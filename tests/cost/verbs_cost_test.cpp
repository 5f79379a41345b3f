// A post and its poll through libibverbs, beside the same ND calls made directly. Both loops are
// counted whole, less what ndnull itself executes.
#include <gtest/gtest.h>

#include <cstdio>

#include "cost/callgrind.hpp"
#include "os/completion_port.hpp"
#include "os/module.hpp"
#include "spi/nd.hpp"
#include "verbs/fixture/endpoint.hpp"

namespace ndverbs::test {
namespace {

constexpr double kMaxExtraInstructions = 72;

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
    end.create_queue_pair();
    must(rdma_connect(end.id.get(), nullptr));
    await_event(*end.events, RDMA_CM_EVENT_ESTABLISHED);
  }

  // Each callable posts one request, and returns its status.
  void compare(const char* name, auto direct, auto through_verbs, ibv_cq* completions) {
    int failures = 0;
    const Cost base = cost_of([&failures, direct, results = queue.get()] {
      spi::Result result;
      if (direct() != 0 || results->GetResults(&result, 1) != 1) ++failures;
    });
    const Cost ours = cost_of([&failures, through_verbs, completions] {
      ibv_wc entry;
      if (through_verbs() != 0 || ibv_poll_cq(completions, 1, &entry) != 1) ++failures;
    });
    const double extra = ours.instructions_with_caller - base.instructions_with_caller;
    std::printf("%s: %g instructions more than ND, %g in the library\n", name, extra,
                ours.instructions);
    EXPECT_EQ(failures, 0);
    EXPECT_LE(extra, kMaxExtraInstructions);
  }

  os::Module module;
  spi::Ref<spi::IND2CompletionQueue> queue;
  spi::Ref<spi::IND2QueuePair> pair;
  spi::Sge buffer{};
  End end{"127.0.0.1", 1};
  ibv_send_wr* bad_send = nullptr;
  ibv_recv_wr* bad_receive = nullptr;
};

TEST_F(VerbsCost, Send) {
  ibv_send_wr work = end.request(IBV_WR_SEND, pattern(512));
  compare(
      "send", [&, nd = pair.get()] { return nd->Send(&buffer, &buffer, 1, 0); },
      [&, qp = end.id->qp] { return ibv_post_send(qp, &work, &bad_send); }, end.sends.get());
}

TEST_F(VerbsCost, Receive) {
  ibv_recv_wr work{0, nullptr, &end.memory(pattern(512)).sge, 1};
  compare(
      "receive", [&, nd = pair.get()] { return nd->Receive(&buffer, &buffer, 1); },
      [&, qp = end.id->qp] { return ibv_post_recv(qp, &work, &bad_receive); }, end.receives.get());
}

}  // namespace
}  // namespace ndverbs::test
