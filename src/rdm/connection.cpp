#include "rdm/connection.hpp"

#include <cerrno>

namespace ndverbs::rdm {

Connection::Connection(Engine& engine, QueuePair& queue_pair, std::shared_ptr<Peer> peer,
                       std::int32_t index)
    : engine_(engine),
      queue_pair_(queue_pair),
      peer_(std::move(peer)),
      index_(index),
      unanswered_(&engine.memory_),
      reassemblies_(&engine.memory_) {}

void Connection::on_established(const ConnParams& params) noexcept {
  params_ = params;
  // The receives that packets have used already are counted when they are posted again.
  ungranted_ += static_cast<std::int64_t>(params.receive_depth);
  if (params.has_credits) due_grant_ = half_of_receives();
  // An early grant is of at least two, since the peer does not answer a grant of one.
  if (params.has_credits && params.batches_packets)
    early_grant_ =
        std::max<std::int64_t>(static_cast<std::int64_t>(params.receive_depth) * 3 / 8, 2);
  if (params.carries_requests) peer_->connection = this;
  flush();
}

void Connection::flush() noexcept {
  if (!params_ || is_aborted_) return;
  if (used_receives_ == 1 && !engine_.is_over_limit() && !waiting_.is_linked()) [[likely]] {
    repost_receives(1);
  } else if (used_receives_ != 0) {
    repost_unless_peer_must_wait();
  }
  if (has_backlog()) post_backlog();
}

bool Connection::has_backlog() const noexcept {
  return is_grant_due() || !transfers_.empty() || !replies_.empty() || !peer_->queue.empty();
}

void Connection::abort(Failure failure) noexcept {
  is_aborted_ = true;
  queue_pair_.abort(failure);
}

template <class Post>
void Connection::abort_if_out_of_memory(Post post) noexcept {
  try {
    post();
  } catch (const std::exception&) {
    abort({ENOMEM});
  }
}

void Connection::post_backlog() noexcept {
  const auto post_all = [this](const RequestList& list) {
    while (!list.empty() && post_next(list.front())) {
    }
  };
  abort_if_out_of_memory([&] {
    if (is_grant_due() && credits_ != 0 && queue_pair_.has_room(1)) grant_credits(false);
    post_all(transfers_);
    post_all(replies_);
    if (params_->carries_requests) post_all(peer_->queue);
    post_all(replies_);  // The confirmations of Writes that were just posted.
  });
}

void Connection::post_inject() noexcept {
  abort_if_out_of_memory([this] {
    post_next(peer_->queue.front());
    // It is left only if the queue pair has just failed, and then it is never posted.
    const bool can_be_posted_later = !peer_->queue.empty() && queue_pair_.has_room(1);
    NDVERBS_ASSERT(!can_be_posted_later);
  });
}

void Connection::on_transmitted(Request* request, Failure failure) noexcept {
  if (request != nullptr) {
    if (request->step == Step::kAtomicReply) {
      engine_.refund(*peer_, sizeof(Request) + request->reply.size());
      engine_.resume_connections();
    }
    if (request->step == Step::kRendezvousRead && !failure) {
      request->registrations = {};
      request->step = Step::kReadDone;
      replies_.push_back(request->node);
    } else {
      // A receive that has its data has succeeded, even if the sender never hears so.
      engine_.finish(*request, request->step == Step::kReadDone ? Failure{} : failure);
    }
  }
  flush();
}

void Connection::on_transmitted(EagerSend send, Failure failure) noexcept {
  engine_.host_.complete(send, *peer_, failure);
  if (has_backlog() && !is_aborted_) post_backlog();
}

void Connection::on_closed(Failure failure) noexcept {
  is_aborted_ = true;
  waiting_.unlink();
  for (const RequestList* list : {&transfers_, &replies_}) {
    for (Request& request : *list) on_transmitted(&request, failure);
  }
  for (const auto& [id, request] : unanswered_) engine_.finish(*request, failure);
  for (const auto& [id, reassembly] : reassemblies_) {
    if (reassembly.receive != nullptr) engine_.finish(*reassembly.receive, failure);
  }
  engine_.forget(*this);
  if (peer_->connection != this) return;
  peer_->connection = nullptr;
  // Later messages must not arrive when earlier ones may have been lost.
  engine_.fail_queue(*peer_, failure);
}

}  // namespace ndverbs::rdm
