// FI_EP_RDM endpoints, ready-made. Progress is manual, so every wait here polls all of them.
#pragma once

#include <gtest/gtest.h>
#include <rdma/fi_atomic.h>
#include <rdma/fi_tagged.h>

#include <array>
#include <vector>

#include "fabric/fixture/buffer.hpp"
#include "fabric/fixture/info.hpp"
#include "fabric/fixture/queues.hpp"

namespace ndverbs::test {

constexpr int kBasicMrMode = FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY;
constexpr std::uint64_t kRemoteAccess = FI_REMOTE_READ | FI_REMOTE_WRITE;

// The longest messages that go in one packet and in segments, and a size for each protocol.
constexpr std::size_t kEagerLimit = 16'384;
constexpr std::size_t kSegmentedLimit = 8 * kEagerLimit;
constexpr std::size_t kLarge = 200'000;
constexpr std::array<std::size_t, 3> kProtocolSizes{100, 40'000, kLarge};

// The first address in a vector.
constexpr fi_addr_t kPeer = 0;

// Asks for FI_EP_RDM with every capability.
void for_rdm(fi_info& hints);

struct NodeOptions {
  HintEdit hints = {};
  HostPort address = {loopback(), "0"};
  fi_av_type av_type = FI_AV_TABLE;
  std::uint64_t bind_flags = 0;
  bool has_counters = false;
  bool is_polled = true;  // By the waits for other nodes.
  bool is_enabled = true;
};

// A completion, good or bad.
struct Entry : fi_cq_err_entry {
  fi_addr_t source = FI_ADDR_NOTAVAIL;
  std::string text;  // From fi_cq_strerror.
};

using Where = std::source_location;

struct Node {
  explicit Node(const NodeOptions& options = {});
  Node(const Node&) = delete;
  Node& operator=(const Node&) = delete;
  ~Node();

  [[nodiscard]] fid_ep* ep() const { return endpoint.get(); }
  [[nodiscard]] HostPort address() const { return name_of(endpoint->fid); }
  [[nodiscard]] std::string name() const;
  fi_addr_t insert(const std::string& name) const;

  // Each posts a tagged operation whose context is context(tag). The bytes must outlive it.
  void send(const std::string& bytes, std::uint64_t tag = 0, fi_addr_t to = kPeer) const;
  void receive(std::string& bytes, std::uint64_t tag = 0, fi_addr_t from = FI_ADDR_UNSPEC) const;
  // Returns the entry of an FI_PEEK, once the message has arrived.
  Entry peek(std::uint64_t tag, std::uint64_t flags = 0, void* peek_context = nullptr) const;

  // The next entry of each direction, which must have this error.
  Entry sent(int error = 0, Where where = Where::current()) const;
  Entry received(int error = 0, Where where = Where::current()) const;

  Info info;
  Fid<fid_fabric> fabric;
  Fid<fid_domain> domain;
  Fid<fid_av> av;
  Fid<fid_cq> tx;
  Fid<fid_cq> rx;
  Fid<fid_cntr> sends;
  Fid<fid_cntr> receives;
  Fid<fid_cntr> reads;
  Fid<fid_cntr> writes;
  Fid<fid_ep> endpoint;
};

// Two nodes, each of which knows the other as kPeer. They connect with the first transfer.
struct Nodes {
  explicit Nodes(const NodeOptions& both = {}) : Nodes(both, both) {}
  Nodes(const NodeOptions& for_a, const NodeOptions& for_b);

  Node a;
  Node b;
};

// Polls the nodes until `is_done` holds, and ends the case if it never does.
void poll_until(const std::function<bool()>& is_done, Where where = Where::current());
// Repeats a call while it returns -FI_EAGAIN, and returns its last result.
ssize_t repeat(const std::function<ssize_t()>& call, Where where = Where::current());
Entry next_entry(fid_cq& queue, Where where = Where::current());
bool is_empty(fid_cq& queue);

// Sends one tagged message, expects it to arrive intact, and returns the receiver's entry.
Entry deliver(const Node& from, const Node& to, std::size_t size = 100, fi_addr_t address = kPeer,
              Where where = Where::current());

// Cuts `bytes` into pieces of these sizes, and one for the rest.
std::vector<iovec> split(std::string& bytes, const std::vector<std::size_t>& sizes = {});

}  // namespace ndverbs::test
