// A transfer that the program has asked for, from its post to its completion.
#pragma once

#include <algorithm>
#include <memory>
#include <memory_resource>
#include <vector>

#include "base/intrusive_list.hpp"
#include "os/address.hpp"
#include "rdm/block_cache.hpp"
#include "rdm/wire.hpp"

namespace ndverbs::rdm {

class Connection;
struct Request;

struct Failure {
  explicit operator bool() const noexcept { return error != 0; }

  int error = 0;            // An errno value.
  std::int32_t detail = 0;  // The adapter's status, if there is one.
};

// Memory that is registered with the adapter for as long as this object lives.
struct Registration {
  virtual ~Registration() = default;

  std::uint32_t token = 0;
  std::uint32_t key = 0;
  std::unique_ptr<Registration> next;  // A request's registrations form a chain.
};

struct Buffer {
  std::byte* data;
  std::size_t size;
  std::uint32_t token;
  bool is_registered;
  std::uint32_t key;  // Only of a buffer that the engine has registered.
};

// Up to kMaxBuffers of the program's buffers, taken as one run of bytes.
class Buffers {
 public:
  // Empty buffers are left out.
  void add(void* data, std::size_t size, std::optional<std::uint32_t> token = {}) noexcept {
    if (size == 0) return;
    buffers_[count_++] = {static_cast<std::byte*>(data), size, token.value_or(0),
                          token.has_value()};
    size_ += size;
  }

  // Leaves out all beyond `size` bytes.
  void truncate(std::size_t size) noexcept {
    while (size_ > size) {
      Buffer& last = buffers_[count_ - 1];
      const std::size_t cut = std::min(last.size, size_ - size);
      last.size -= cut;
      size_ -= cut;
      if (last.size == 0) --count_;
    }
  }

  std::span<Buffer> all() noexcept { return {buffers_.data(), count_}; }
  std::span<const Buffer> all() const noexcept { return {buffers_.data(), count_}; }
  std::size_t size() const noexcept { return size_; }

  // Each of these copies as much as the buffers hold from `offset` on.
  void write(std::size_t offset, Bytes from) const noexcept {
    visit(offset, from.size(), [&](std::byte* part, std::size_t done, std::size_t size) {
      std::memcpy(part, from.data() + done, size);
    });
  }
  void read(std::size_t offset, std::span<std::byte> to) const noexcept {
    visit(offset, to.size(), [&](const std::byte* part, std::size_t done, std::size_t size) {
      std::memcpy(to.data() + done, part, size);
    });
  }

 private:
  template <class Copy>
  void visit(std::size_t offset, std::size_t length, Copy copy) const noexcept {
    if (count_ == 1 && length != 0 && offset + length <= size_) [[likely]] {
      copy(buffers_[0].data + offset, 0, length);
    } else {
      visit_each(offset, length, copy);
    }
  }

  template <class Copy>
  NDVERBS_OUTLINE void visit_each(std::size_t offset, std::size_t length,
                                  Copy copy) const noexcept {
    std::size_t done = 0;
    for (const Buffer& buffer : all()) {
      const std::size_t skipped = std::min(offset, buffer.size);
      const std::size_t size = std::min(buffer.size - skipped, length - done);
      if (size != 0) copy(buffer.data + skipped, done, size);
      offset -= skipped;
      done += size;
    }
  }

  std::array<Buffer, kMaxBuffers> buffers_;
  std::size_t count_ = 0;
  std::size_t size_ = 0;
};

using RequestList = base::IntrusiveList<Request>;

// Another endpoint, known by the address that it listens on. It outlasts its connections.
struct Peer {
  explicit Peer(const os::SocketAddress& name) noexcept : address(name) {}

  os::SocketAddress address;
  Connection* connection = nullptr;  // The one that our requests use, once it is established.
  RequestList queue;                 // Requests that are not yet wholly posted, oldest first.
  std::size_t unexpected_bytes = 0;
};

// What is left to do for a message that was sent at once in one packet, and so needed no Request.
struct EagerSend {
  void* context;
  Operation operation;
  bool is_reported;
};

// The large arrays are left uninitialised, since a small message uses few of their entries.
struct Request {
  // What a connection has to post next for the request.
  enum class Step : std::uint8_t {
    kStart,
    kRendezvousRead,
    kReadDone,
    kRendezvousWrite,
    kWriteDone,
    kAtomicReply,
    kConfirm,
  };

  Request(Operation kind, void* user_context, std::pmr::memory_resource* memory) noexcept
      : operation(kind), context(user_context), reply(memory) {}

  // The bytes of a message that fit in its receive.
  std::size_t received_size() const noexcept { return std::min(message_size, buffers.size()); }

  // The API layer sets these.
  Operation operation;
  bool is_receive = false;
  bool is_reported = false;   // The program wants an entry for a success too.
  bool is_confirmed = false;  // It completes only when the peer has it.
  bool is_inject = false;     // The buffers may be reused when the post returns.
  bool is_multi = false;      // A receive that takes several messages.
  void* context;
  std::shared_ptr<Peer> peer;  // In a receive, null means any peer.
  std::uint64_t tag = 0;       // For an atomic, an AtomicTag.
  std::uint64_t ignore = 0;
  std::optional<std::uint64_t> data;
  Buffers buffers;
  Buffers compares;
  Buffers results;
  BufferList remote;

  // The engine sets these for the completion.
  Failure failure;
  // The sender of a receive's message. The connection or the unexpected message keeps it alive.
  Peer* source = nullptr;
  std::size_t message_size = 0;
  std::byte* start = nullptr;    // Where a message lies in a multi-receive buffer.
  bool is_peek = false;          // The message was only looked at, or was discarded.
  bool releases_buffer = false;  // The multi-receive buffer is the program's again.

  // The rest is the engine's own.
  bool is_internal = false;  // The program does not know of the request.
  Step step = Step::kStart;
  RequestList::Node node{*this};
  std::uint64_t id = 0;  // The message's id; in a posted receive, its place in the order of posts.
  std::size_t offset = 0;
  std::unique_ptr<Registration> registrations;
  Request* multi_receive = nullptr;  // The buffer that this receive is a part of.
  std::size_t unfinished_parts = 0;
  std::pmr::vector<std::byte> reply;
};

// Returns an object to the cache that it came from.
struct Recycle {
  template <class Object>
  void operator()(Object* object) const noexcept {
    std::destroy_at(object);
    memory->do_deallocate(object, sizeof(Object), alignof(Object));
  }

  BlockCache* memory;
};

using RequestPtr = std::unique_ptr<Request, Recycle>;

}  // namespace ndverbs::rdm
