// Engines joined by queue pairs in memory. Nothing moves until a test says so.
#pragma once

#include <gtest/gtest.h>

#include <deque>
#include <map>
#include <string>

#include "rdm/connection.hpp"

namespace ndverbs::rdm {

inline constexpr std::size_t kSegmentedSize = 2 * kEagerLimit + 5;
inline constexpr std::size_t kRendezvousSize = kSegmentedLimit + 1;

template <class Wire>
std::string text_of(const Wire& wire) {
  return {reinterpret_cast<const char*>(&wire), sizeof wire};
}

inline Bytes bytes_in(std::string_view text) { return std::as_bytes(std::span(text)); }

// Up to 512 KiB of a fixed pattern, which differs for each seed.
std::string payload(std::size_t size, std::size_t seed = 0);

// A request's memory and its outcome. Its address is the request's context.
struct Job {
  bool has_succeeded() const { return completions == 1 && error == 0; }

  std::string bytes;
  int completions = 0;
  int error = 0;
  std::size_t message_size = 0;
  std::function<void(const Request&)> on_completion;
};

class Node final : private Host {
 public:
  explicit Node(const Limits& limits = {}) : engine(*this, limits) {}

  const std::shared_ptr<Peer>& peer(const Node& other);
  // Makes a request whose buffers are the job's bytes, cut into `pieces`.
  RequestPtr request(Operation operation, Job& job, std::size_t pieces = 1);
  Job& new_job(std::string bytes) { return jobs.emplace_back(Job{.bytes = std::move(bytes)}); }
  void transmit(const Node& to, RequestPtr request);
  Job& send(const Node& to, std::string bytes, std::uint64_t tag = 0, std::size_t pieces = 1);
  // Overwrites the job's bytes after the post, as a program may. False if it was not taken.
  bool inject(const Node& to, std::string bytes, bool has_request);
  Job& receive(std::size_t size, std::uint64_t tag = 0);
  // Lets peers reach the bytes for as long as the node lives.
  RemoteBuffer expose(std::string& bytes);
  bool is_registered(const RemoteBuffer& range) const;

  std::deque<Job> jobs;
  std::map<std::uint64_t, RemoteBuffer> regions;
  std::vector<std::uint32_t> written_data;
  bool can_register = true;
  bool allows_writes = true;
  std::map<const Node*, std::shared_ptr<Peer>> peers;
  Engine engine;

 private:
  void complete(const Request& request) noexcept override;
  void complete(const EagerSend& send, const Peer&, Failure failure) noexcept override;
  void report_write(const std::shared_ptr<Peer>&, std::uint32_t data,
                    std::size_t) noexcept override {
    written_data.push_back(data);
  }
  std::unique_ptr<Registration> register_memory(const Buffer& buffer, MemoryUse use,
                                                Failure& failure) noexcept override;
  bool with_targets(std::span<const RemoteBuffer> targets, Rights rights,
                    const std::function<void()>& action) noexcept override;
  RemoteBuffer add_region(const void* data, std::size_t size);

  std::uint32_t last_key_ = 0;
};

struct LinkOptions {
  std::size_t receive_depth = 16;
  bool has_credits = true;
  bool allows_late_receives = false;
  std::size_t send_depth = 8;
  std::size_t max_transfer = 50'000;
  bool batches_packets = false;
};

// One end of a connection. Unless late receives are allowed, a packet fails the test if no receive
// is there for it at the moment of its post.
class End final : private QueuePair {
 public:
  static constexpr std::int32_t kIndex = 7;

  struct Work {
    Header header() const { return *decode<Header>(bytes_in(copy)); }

    WorkRequest request;
    std::string copy;  // The bytes of a packet.
    std::optional<EagerSend> eager;
  };

  End(Node& own_node, const Node& other_node, End& other, const LinkOptions& options);

  // Does one of three things, and returns false if there was nothing to do: it establishes the
  // connection, carries the oldest work to the other end, or reports the oldest that was carried.
  bool step(bool prefers_reporting = false);
  // Takes a packet that the test has made, as if from the other end.
  void take(Header header, std::string_view body = {});
  void close();

  Node& node;
  Connection connection;
  std::deque<Work> posted;
  std::size_t receives;
  Failure aborted;
  std::function<void(const Header&)> before_arrival;  // For each packet that this end sends.

 private:
  bool has_room(std::size_t count) const noexcept override;
  std::byte* packet(std::size_t size) override;
  void post(const WorkRequest& work) noexcept override;
  void post_eager(std::byte* packet, std::size_t size, EagerSend send) noexcept override;
  void post_receive() noexcept override;
  void abort(Failure failure) noexcept override { aborted = failure; }
  bool carry();
  void report(const Work& work, Failure failure);

  End& other_;
  LinkOptions options_;
  std::string packet_;
  std::deque<Work> carried_;
  std::size_t packets_in_flight_ = 0;
  bool is_closed_ = false;
};

struct Link {
  Link(Node& one, Node& other, const LinkOptions& options = {})
      : a(one, other, b, options), b(other, one, a, options) {}
  ~Link() { close(); }

  // Runs until nothing moves, and returns whether anything did.
  bool settle();
  void close();

  End a;
  End b;
};

}  // namespace ndverbs::rdm
