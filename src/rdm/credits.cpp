// The parts of Connection for flow control. Each Send, and each Write with data, takes one of the
// peer's receives and costs one credit. A card may end the connection if no receive is there.
#include "rdm/connection.hpp"

namespace ndverbs::rdm {

// The last credit is kept for a grant, or both sides could end up waiting for one.
bool Connection::can_post(bool needs_credit) const noexcept {
  return queue_pair_.has_room() && (!needs_credit || !params_->has_credits || credits_ > 1);
}

// A peer is made to wait by keeping its receives from it. It still gets back at once those that its
// grants took, or it could grant no more, and our own packets would stop too.
void Connection::repost_receives() noexcept {
  if (used_receives_ == 0) return;
  std::size_t count = used_receives_;
  if (engine_.must_wait(*peer_) && (params_->has_credits || params_->allows_late_receives)) {
    if (!waiting_.is_linked()) engine_.waiting_connections_.push_back(waiting_);
    count = used_by_grants_;
    is_grant_urgent_ |= count != 0;
  } else {
    waiting_.unlink();
  }
  used_by_grants_ = 0;
  for (used_receives_ -= count; count != 0; --count) {
    queue_pair_.post_receive();
    ++ungranted_;
  }
}

void Connection::grant_credits() {
  const bool is_due =
      is_grant_urgent_ || ungranted_ >= static_cast<std::int64_t>(params_->receive_depth / 2);
  if (!params_->has_credits || !is_due || credits_ == 0 || !queue_pair_.has_room()) return;
  start_packet({.type = PacketType::kCredit, .control = static_cast<std::uint64_t>(ungranted_)}, 0);
  ungranted_ = 0;
  is_grant_urgent_ = false;
  send_packet();
}

}  // namespace ndverbs::rdm
