// The parts of Connection for flow control. Each Send, and each Write with data, takes one of the
// peer's receives and costs one credit. A card may end the connection if no receive is there.
#include "rdm/connection.hpp"

namespace ndverbs::rdm {

// The last credit is kept for a grant, or both sides could end up waiting for one.
bool Connection::can_post(bool needs_credit) const noexcept {
  return queue_pair_.has_room(1) && (!needs_credit || !params_->has_credits || credits_ > 1);
}

void Connection::repost_receives(std::size_t count) noexcept {
  used_receives_ -= count;
  used_by_grants_ = 0;
  ungranted_ += static_cast<std::int64_t>(count);
  for (; count != 0; --count) queue_pair_.post_receive();
}

// A peer is made to wait by keeping its receives from it. It still gets back at once those that its
// grants took, or it could grant no more, and our own packets would stop too.
void Connection::repost_unless_peer_must_wait() noexcept {
  if (!engine_.must_wait(*peer_) || !(params_->has_credits || params_->allows_late_receives)) {
    waiting_.unlink();
    repost_receives(used_receives_);
    return;
  }
  if (!waiting_.is_linked()) engine_.waiting_connections_.push_back(waiting_);
  if (used_by_grants_ != 0 && params_->has_credits) due_grant_ = 0;  // Due at once.
  repost_receives(used_by_grants_);
}

NDVERBS_FLATTEN void Connection::grant_credits(bool has_more) {
  start_packet({.type = PacketType::kCredit, .control = static_cast<std::uint64_t>(ungranted_)}, 0);
  ungranted_ = 0;
  due_grant_ = half_of_receives();
  send_packet({.has_more = has_more});
}

// A grant costs a system call of its own unless it can leave with a message, so it goes early then.
// It must leave a credit and room for that message, whose buffer may be an inject's.
bool Connection::prepare_for_message() {
  if (ungranted_ >= early_grant_ && credits_ > 2 && queue_pair_.has_room(2)) grant_credits(true);
  return can_post(true);
}

}  // namespace ndverbs::rdm
