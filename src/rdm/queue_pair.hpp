// What a Connection needs of the reliable queue pair beneath it.
#pragma once

#include "rdm/request.hpp"

namespace ndverbs::rdm {

enum class Verb : std::uint8_t { kSend, kWrite, kWriteWithData, kRead };

struct WorkRequest {
  Verb verb = Verb::kSend;
  // If it is not registered, this is the memory that QueuePair::packet() last gave.
  Buffer local;
  std::uint64_t remote_address = 0;
  std::uint64_t remote_key = 0;
  std::uint32_t data = 0;
  // Comes back in Connection::on_transmitted(), exactly once, unless it is null.
  Request* request = nullptr;
  bool is_confirmed = false;
  // Another packet follows at once, or at the latest after a poll, so the two may leave together.
  bool has_more = false;
};

class QueuePair {
 public:
  // Whether that many more requests can be posted now. False for good once the connection has
  // failed.
  virtual bool has_room(std::size_t count) const noexcept = 0;
  // Memory for up to kMaxPacket bytes that the next post will send, aligned for a Header. Throws if
  // there is none.
  virtual std::byte* packet(std::size_t size) = 0;
  virtual void post(const WorkRequest& work) noexcept = 0;
  // Like post(), for a packet whose `send` comes back in Connection::on_transmitted().
  virtual void post_eager(std::byte* packet, std::size_t size, EagerSend send) noexcept = 0;
  // Posts again a receive whose packet has been handled.
  virtual void post_receive() noexcept = 0;
  // Asks for the connection to be closed, which happens after the current call has returned.
  virtual void abort(Failure failure) noexcept = 0;

 protected:
  ~QueuePair() = default;
};

}  // namespace ndverbs::rdm
