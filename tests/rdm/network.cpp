#include "network.hpp"

#include <cerrno>

#include "support/pattern.hpp"

namespace ndverbs::rdm {
namespace {

struct Region final : Registration {
  Region(Node& owner, std::uint64_t own_key) : node(owner) {
    token = key = static_cast<std::uint32_t>(own_key);
  }
  ~Region() override { node.regions.erase(key); }

  Node& node;
};

bool needs_receive(Verb verb) { return verb == Verb::kSend || verb == Verb::kWriteWithData; }

}  // namespace

std::string payload(std::size_t size, std::size_t seed) {
  constexpr std::size_t kSeeds = 4096;
  static const std::string all = test::pattern((512 << 10) + kSeeds);
  return all.substr(seed % kSeeds, size);
}

const std::shared_ptr<Peer>& Node::peer(const Node& other) {
  std::shared_ptr<Peer>& known = peers[&other];
  if (!known) known = std::make_shared<Peer>(os::SocketAddress::wildcard(AF_INET));
  return known;
}

RequestPtr Node::request(Operation operation, Job& job, std::size_t pieces) {
  RequestPtr made = engine.make_request(operation, &job);
  for (std::size_t piece = 0; piece < pieces; ++piece) {
    const std::size_t start = job.bytes.size() * piece / pieces;
    made->buffers.add(job.bytes.data() + start, job.bytes.size() * (piece + 1) / pieces - start);
  }
  return made;
}

void Node::transmit(const Node& to, RequestPtr request) {
  request->peer = peer(to);
  EXPECT_TRUE(engine.transmit(request));
}

Job& Node::send(const Node& to, std::string bytes, std::uint64_t tag, std::size_t pieces) {
  Job& job = new_job(std::move(bytes));
  RequestPtr made = request(Operation::kTagged, job, pieces);
  made->tag = tag;
  transmit(to, std::move(made));
  return job;
}

bool Node::inject(const Node& to, std::string bytes, bool has_request) {
  Job& job = new_job(std::move(bytes));
  bool is_taken = false;
  if (has_request) {
    RequestPtr made = request(Operation::kTagged, job);
    made->is_inject = true;
    made->peer = peer(to);
    is_taken = engine.transmit(made);
  } else if (Connection* connection = peer(to)->connection) {
    is_taken = connection->try_send({&job, Operation::kTagged, true}, {bytes_in(job.bytes)});
  }
  std::ranges::fill(job.bytes, '!');
  return is_taken;
}

Job& Node::receive(std::size_t size, std::uint64_t tag) {
  Job& job = new_job(std::string(size, '-'));
  RequestPtr made = request(Operation::kTagged, job);
  made->is_receive = true;
  made->tag = tag;
  engine.receive(std::move(made));
  return job;
}

RemoteBuffer Node::add_region(const void* data, std::size_t size) {
  ++last_key_;
  return regions[last_key_] = {reinterpret_cast<std::uintptr_t>(data), size, last_key_};
}

RemoteBuffer Node::expose(std::string& bytes) { return add_region(bytes.data(), bytes.size()); }

bool Node::is_registered(const RemoteBuffer& range) const {
  const auto found = regions.find(range.key);
  return found != regions.end() && range.address >= found->second.address &&
         range.address + range.size <= found->second.address + found->second.size;
}

void Node::complete(const Request& request) noexcept {
  Job& job = *static_cast<Job*>(request.context);
  ++job.completions;
  job.error = request.failure.error;
  job.message_size = request.message_size;
  if (job.on_completion) job.on_completion(request);
}

void Node::complete(const EagerSend& send, const Peer&, Failure failure) noexcept {
  Job& job = *static_cast<Job*>(send.context);
  ++job.completions;
  job.error = failure.error;
}

std::unique_ptr<Registration> Node::register_memory(const Buffer& buffer, MemoryUse,
                                                    Failure& failure) noexcept {
  if (can_register)
    return std::make_unique<Region>(*this, add_region(buffer.data, buffer.size).key);
  failure = {EFAULT};
  return nullptr;
}

bool Node::with_targets(std::span<const RemoteBuffer> targets, Rights rights,
                        const std::function<void()>& action) noexcept {
  if (rights.write && !allows_writes) return false;
  for (const RemoteBuffer& target : targets) {
    if (!is_registered(target)) return false;
  }
  action();
  return true;
}

End::End(Node& own_node, const Node& other_node, End& other, const LinkOptions& options)
    : node(own_node),
      connection(node.engine, *this, node.peer(other_node), kIndex),
      receives(options.receive_depth),
      other_(other),
      options_(options) {}

bool End::has_room(std::size_t count) const noexcept {
  return !is_closed_ && !aborted && posted.size() + carried_.size() + count <= options_.send_depth;
}

std::byte* End::packet(std::size_t size) {
  EXPECT_LE(size, kMaxPacket);
  packet_.assign(size, '?');
  return reinterpret_cast<std::byte*>(packet_.data());
}

void End::post(const WorkRequest& work) noexcept {
  EXPECT_TRUE(has_room(1));
  if (needs_receive(work.verb)) ++packets_in_flight_;
  EXPECT_TRUE(options_.allows_late_receives || packets_in_flight_ <= other_.receives)
      << "a packet finds no receive";
  posted.push_back({work, work.local.is_registered ? "" : packet_});
}

void End::post_eager(std::byte* packet, std::size_t size, EagerSend send) noexcept {
  post({.local = {packet, size}});
  posted.back().eager = send;
}

void End::post_receive() noexcept { EXPECT_LE(++receives, options_.receive_depth); }

// Registered memory is touched only now, so a request that completes too early shows.
bool End::carry() {
  if (posted.empty() || (needs_receive(posted.front().request.verb) && other_.receives == 0))
    return false;
  Work work = std::move(posted.front());
  posted.pop_front();
  const WorkRequest& request = work.request;
  carried_.push_back({request, {}, work.eager});
  if (needs_receive(request.verb)) {
    --packets_in_flight_;
    --other_.receives;
  }
  if (request.verb == Verb::kSend) {
    if (before_arrival) before_arrival(work.header());
    other_.connection.on_packet(bytes_in(work.copy));
    return true;
  }
  const Buffer& buffer = request.local;
  EXPECT_LE(buffer.size, options_.max_transfer);
  if ((buffer.is_registered && !node.is_registered({reinterpret_cast<std::uintptr_t>(buffer.data),
                                                    buffer.size, buffer.token})) ||
      !other_.node.is_registered({request.remote_address, buffer.size, request.remote_key})) {
    ADD_FAILURE() << "a Read or Write lies outside its regions";
    return true;
  }
  void* local = buffer.is_registered ? static_cast<void*>(buffer.data) : work.copy.data();
  void* remote = reinterpret_cast<void*>(request.remote_address);
  const bool reads = request.verb == Verb::kRead;
  std::memcpy(reads ? local : remote, reads ? remote : local, buffer.size);
  if (request.verb == Verb::kWriteWithData)
    other_.connection.on_write_with_data(request.data, buffer.size);
  return true;
}

bool End::step(bool prefers_reporting) {
  if (is_closed_) return false;
  if (!connection.is_established()) {
    connection.on_established({.peers_index = kIndex,
                               .has_credits = options_.has_credits,
                               .receive_depth = options_.receive_depth,
                               .allows_late_receives = options_.allows_late_receives,
                               .max_transfer = options_.max_transfer,
                               .batches_packets = options_.batches_packets});
    return true;
  }
  if ((!prefers_reporting || carried_.empty()) && carry()) return true;
  if (carried_.empty()) return false;
  const Work work = std::move(carried_.front());
  carried_.pop_front();
  report(work, {});
  return true;
}

void End::report(const Work& work, Failure failure) {
  if (work.eager) {
    connection.on_transmitted(*work.eager, failure);
  } else {
    connection.on_transmitted(work.request.request, failure);
  }
}

void End::take(Header header, std::string_view body) {
  if (header.index == 0) header.index = kIndex;
  --receives;
  connection.on_packet(bytes_in(text_of(header).append(body)));
}

void End::close() {
  if (std::exchange(is_closed_, true)) return;
  for (const Work& work : std::exchange(carried_, {})) report(work, {});
  for (const Work& work : std::exchange(posted, {})) report(work, {ECONNRESET});
  connection.on_closed({ECONNRESET});
}

bool Link::settle() {
  for (int steps = 0; steps < 1'000'000; ++steps) {
    const bool has_moved = a.step();
    if (!b.step() && !has_moved) return steps != 0;
  }
  ADD_FAILURE() << "the two ends never fall silent";
  return false;
}

void Link::close() {
  a.close();
  b.close();
}

}  // namespace ndverbs::rdm
