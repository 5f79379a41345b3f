#include "fabric/rdm/node.hpp"

#include <chrono>
#include <stdexcept>
#include <thread>

namespace ndverbs::test {
namespace {

std::vector<const Node*> polled_nodes;

[[noreturn]] void end_case(Where where, const std::string& reason) {
  throw std::runtime_error(std::string(where.file_name()) + ":" + std::to_string(where.line()) +
                           ": " + reason);
}

Entry entry_with(int error, fid_cq& queue, Where where) {
  Entry entry = next_entry(queue, where);
  if (entry.err != error)
    end_case(where, "the entry has error " + std::to_string(entry.err) + ". " + entry.text);
  return entry;
}

}  // namespace

void for_rdm(fi_info& hints) {
  hints.ep_attr->type = FI_EP_RDM;
  hints.caps =
      FI_MSG | FI_TAGGED | FI_RMA | FI_ATOMIC | FI_DIRECTED_RECV | FI_SOURCE | FI_MULTI_RECV;
  hints.domain_attr->mr_mode = kBasicMrMode;
}

Node::Node(const NodeOptions& options) {
  const auto edit = [&](fi_info& hints) {
    for_rdm(hints);
    if (options.hints) options.hints(hints);
  };
  info = local_info(edit, options.address.host, options.address.port);
  must(fi_fabric(info->fabric_attr, Out(fabric), nullptr));
  must(fi_domain(fabric.get(), info.get(), Out(domain), nullptr));
  must(fi_endpoint(domain.get(), info.get(), Out(endpoint), nullptr));
  fi_av_attr av_attributes{.type = options.av_type};
  must(fi_av_open(domain.get(), &av_attributes, Out(av), nullptr));
  must(fi_ep_bind(ep(), &av->fid, 0));
  for (const auto& [queue, direction] : {std::pair(&tx, FI_TRANSMIT), {&rx, FI_RECV}}) {
    fi_cq_attr attributes{.format = FI_CQ_FORMAT_TAGGED, .wait_obj = FI_WAIT_FD};
    must(fi_cq_open(domain.get(), &attributes, Out(*queue), nullptr));
    must(fi_ep_bind(ep(), &(*queue)->fid, direction | options.bind_flags));
  }
  for (const auto& [counter, direction] :
       {std::pair(&sends, FI_SEND), {&receives, FI_RECV}, {&reads, FI_READ}, {&writes, FI_WRITE}}) {
    if (!options.has_counters) break;
    fi_cntr_attr attributes{.events = FI_CNTR_EVENTS_COMP, .wait_obj = FI_WAIT_FD};
    must(fi_cntr_open(domain.get(), &attributes, Out(*counter), nullptr));
    must(fi_ep_bind(ep(), &(*counter)->fid, direction));
  }
  if (options.is_enabled) must(fi_enable(ep()));
  if (options.is_polled) polled_nodes.push_back(this);
}

Node::~Node() { std::erase(polled_nodes, this); }

std::string Node::name() const {
  std::string bytes(64, '\0');
  std::size_t size = bytes.size();
  must(fi_getname(&endpoint->fid, bytes.data(), &size));
  return bytes.substr(0, size);
}

fi_addr_t Node::insert(const std::string& name) const {
  fi_addr_t index = FI_ADDR_NOTAVAIL;
  EXPECT_EQ(fi_av_insert(av.get(), name.data(), 1, &index, 0, nullptr), 1);
  return index;
}

void Node::send(const std::string& bytes, std::uint64_t tag, fi_addr_t to) const {
  must(repeat(
      [&] { return fi_tsend(ep(), bytes.data(), bytes.size(), nullptr, to, tag, context(tag)); }));
}

void Node::receive(std::string& bytes, std::uint64_t tag, fi_addr_t from) const {
  must(fi_trecv(ep(), bytes.data(), bytes.size(), nullptr, from, tag, 0, context(tag)));
}

Entry Node::peek(std::uint64_t tag, std::uint64_t flags, void* peek_context) const {
  const fi_msg_tagged message{.addr = FI_ADDR_UNSPEC, .tag = tag, .context = peek_context};
  Entry entry{};
  poll_until([&] {
    must(fi_trecvmsg(ep(), &message, FI_PEEK | flags));
    entry = next_entry(*rx);
    return entry.err != FI_ENOMSG;
  });
  must(-entry.err);
  return entry;
}

Entry Node::sent(int error, Where where) const { return entry_with(error, *tx, where); }
Entry Node::received(int error, Where where) const { return entry_with(error, *rx, where); }

Nodes::Nodes(const NodeOptions& for_a, const NodeOptions& for_b) : a(for_a), b(for_b) {
  EXPECT_EQ(a.insert(b.name()), kPeer);
  EXPECT_EQ(b.insert(a.name()), kPeer);
}

void poll_until(const std::function<bool()>& is_done, Where where) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::milliseconds(kTimeoutMs);
  while (!is_done()) {
    if (std::chrono::steady_clock::now() > deadline) end_case(where, "the wait timed out");
    for (const Node* node : polled_nodes) fi_cq_read(node->tx.get(), nullptr, 0);
    std::this_thread::yield();
  }
}

ssize_t repeat(const std::function<ssize_t()>& call, Where where) {
  ssize_t result = 0;
  poll_until(
      [&] {
        result = call();
        return result != -FI_EAGAIN;
      },
      where);
  return result;
}

// A tagged entry is the start of an error entry.
Entry next_entry(fid_cq& queue, Where where) {
  Entry entry{};
  fi_cq_err_entry* fields = &entry;
  ssize_t count = repeat([&] { return fi_cq_readfrom(&queue, fields, 1, &entry.source); }, where);
  if (count == -FI_EAVAIL) {
    count = fi_cq_readerr(&queue, fields, 0);
    entry.text = fi_cq_strerror(&queue, entry.prov_errno, entry.err_data, nullptr, 0);
  }
  must(count - 1, where);
  return entry;
}

bool is_empty(fid_cq& queue) {
  fi_cq_tagged_entry entry{};
  return fi_cq_read(&queue, &entry, 1) == -FI_EAGAIN;
}

Entry deliver(const Node& from, const Node& to, std::size_t size, fi_addr_t address, Where where) {
  constexpr std::uint64_t kTag = 999'999;
  const std::string message = pattern(size, size);
  std::string arrived = blank(size);
  to.receive(arrived, kTag);
  from.send(message, kTag, address);
  Entry entry = to.received(0, where);
  if (from.sent(0, where).op_context != context(kTag) || entry.op_context != context(kTag))
    end_case(where, "another operation's entry came first");
  if (entry.len != size || arrived != message) end_case(where, "the message is damaged");
  return entry;
}

std::vector<iovec> split(std::string& bytes, const std::vector<std::size_t>& sizes) {
  std::vector<iovec> pieces;
  std::size_t offset = 0;
  for (const std::size_t size : sizes) {
    pieces.push_back({bytes.data() + offset, size});
    offset += size;
  }
  pieces.push_back({bytes.data() + offset, bytes.size() - offset});
  return pieces;
}

}  // namespace ndverbs::test
