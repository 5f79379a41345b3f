#include "cli/tagged_check.hpp"

#include "cli/protocol.hpp"

#include <rdma/fi_tagged.h>

namespace ndverbs::cli {
namespace {

constexpr int kTaggedTimeoutMs = 5000;
// One eager message, one segmented, and one by rendezvous.
constexpr std::size_t kTaggedSizes[] = {100, 50'000, 1'000'000};

void await_tagged(fid_cq& queue) {
  fi_cq_msg_entry entry{};
  const ssize_t result = fi_cq_sread(&queue, &entry, 1, nullptr, kTaggedTimeoutMs);
  fi_cq_err_entry error[2]{};  // libfabric 2's entry is longer than that of our headers.
  if (result == -FI_EAVAIL) fi_cq_readerr(&queue, error, 0);
  must(error->err != 0 ? -error->err : result, "complete a tagged message");
}

std::string try_tagged(const os::SocketAddress& address) {
  // These outlive the endpoint, which may still use them after a failure.
  Bytes sent(std::ranges::max(kTaggedSizes));
  Bytes received(sent.size());
  const Owned<fi_info> info = find_provider("ndverbs", address, {}, FI_EP_RDM);
  const Owned<fid_fabric> fabric = open_fabric(*info);
  const Owned<fid_domain> domain = open_domain(*fabric, *info);
  fi_av_attr table{.type = FI_AV_TABLE};
  const auto addresses = opened<fid_av>("open an address vector", [&](fid_av** made) {
    return fi_av_open(domain.get(), &table, made, nullptr);
  });
  const Owned<fid_cq> queue = open_completion_queue(*domain);
  const auto endpoint = opened<fid_ep>("open an endpoint", [&](fid_ep** made) {
    return fi_endpoint(domain.get(), info.get(), made, nullptr);
  });
  must(fi_ep_bind(endpoint.get(), &addresses->fid, 0), "bind the endpoint");
  must(fi_ep_bind(endpoint.get(), &queue->fid, FI_TRANSMIT | FI_RECV), "bind the endpoint");
  must(fi_enable(endpoint.get()), "enable the endpoint");
  sockaddr_storage name{};
  std::size_t length = sizeof name;
  must(fi_getname(&endpoint->fid, &name, &length), "read the endpoint's address");
  fi_addr_t self = FI_ADDR_NOTAVAIL;
  must(fi_av_insert(addresses.get(), &name, 1, &self, 0, nullptr), "insert an address");

  for (const std::size_t size : kTaggedSizes) {
    fill_pattern(std::span(sent).first(size), size);
    must(fi_trecv(endpoint.get(), received.data(), size, nullptr, self, size, 0, nullptr),
         "post a receive");
    must(fi_tsend(endpoint.get(), sent.data(), size, nullptr, self, size, nullptr), "send");
    await_tagged(*queue);
    await_tagged(*queue);
    if (sent != received)
      throw ConnectionError(FI_ECRC, fmt::format("a message of {} bytes arrived changed", size));
  }
  return "an eager, a segmented and a rendezvous message arrived whole";
}

}  // namespace

void check_tagged(const os::SocketAddress& address, Findings& findings) {
  findings.attempt("tagged", Verdict::kFail, [&] { return try_tagged(address); });
}

}  // namespace ndverbs::cli
