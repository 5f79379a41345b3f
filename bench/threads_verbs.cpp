// Each thread has a queue pair and completion queues of one context.
#include "threads.hpp"
#include "verbs/fixture/endpoint.hpp"

void ndverbs::bench::run_threads(int count) {
  using namespace ndverbs::test;
  std::deque<End> ends;
  std::vector<Step> steps;
  for (int left = count; left > 0; --left) {
    End& end = ends.emplace_back("127.0.0.1", 1);
    end.create_queue_pair();
    must(rdma_connect(end.id.get(), nullptr));
    await_event(*end.events, RDMA_CM_EVENT_ESTABLISHED);
    steps.emplace_back([&end, work = end.request(IBV_WR_SEND, pattern(512))]() mutable {
      ibv_send_wr* bad = nullptr;
      ibv_wc entry;
      return ibv_post_send(end.id->qp, &work, &bad) == 0 &&
             ibv_poll_cq(end.sends.get(), 1, &entry) == 1;
    });
  }
  print_rate(steps);
}
