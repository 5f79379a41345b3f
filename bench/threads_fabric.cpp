// Each thread has an endpoint and a completion queue of one domain.
#include "fabric/fixture/connection.hpp"
#include "os/platform.hpp"
#include "threads.hpp"

void ndverbs::bench::run_threads(int count) {
  using namespace ndverbs::test;
  Host host(local_info([](fi_info& hints) { hints.domain_attr->threading = FI_THREAD_SAFE; }));
  Buffer& bytes = host.buffer(512);
  std::vector<Fid<fid_cq>> queues;
  std::vector<Fid<fid_ep>> endpoints;
  std::vector<Step> steps;
  for (int left = count; left > 0; --left) {
    fi_cq_attr attributes{.format = FI_CQ_FORMAT_MSG};
    fid_cq* queue = nullptr;
    must(fi_cq_open(host.domain.get(), &attributes, &queue, nullptr));
    queues.emplace_back(queue);
    fid_ep* endpoint = nullptr;
    must(fi_endpoint(host.domain.get(), host.info.get(), &endpoint, nullptr));
    endpoints.emplace_back(endpoint);
    must(fi_ep_bind(endpoint, &host.eq->fid, 0));
    must(fi_ep_bind(endpoint, &queue->fid, FI_TRANSMIT | FI_RECV));
    const sockaddr_in peer{AF_INET, htons(1), {htonl(INADDR_LOOPBACK)}};
    must(fi_connect(endpoint, &peer, nullptr, 0));
    await_event(*host.eq, FI_CONNECTED);
    steps.emplace_back([=, data = bytes.data(), descriptor = bytes.desc()] {
      fi_cq_msg_entry entry;
      return fi_send(endpoint, data, 512, descriptor, 0, nullptr) == 0 &&
             fi_cq_read(queue, &entry, 1) == 1;
    });
  }
  print_rate(steps);
}
