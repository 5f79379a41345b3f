#pragma once

#include <list>
#include <utility>

namespace ndverbs::soft::iwarp {

class TcpConnection;

// The links that have ended, and keep a socket only because their peer has not closed. Any peer can
// stay like that, so they give way to new callers.
class LingeringSockets {
  using Queue = std::list<TcpConnection*>;  // Oldest first.

 public:
  // A link's place here. It is made with the link, so that ending one allocates nothing.
  class Ticket {
   public:
    explicit Ticket(TcpConnection& connection) : home_{&connection} {}
    Ticket(const Ticket&) = delete;
    Ticket& operator=(const Ticket&) = delete;
    ~Ticket() { leave(); }

    void leave() { home_.splice(home_.end(), *std::exchange(queue_, &home_), place_); }

   private:
    friend LingeringSockets;

    // The first queue that it joins is the one that it stays in.
    void join(Queue& queue) {
      if (queue_ == &home_) (queue_ = &queue)->splice(queue.end(), home_);
    }

    Queue home_;
    Queue* queue_ = &home_;
    Queue::iterator place_ = home_.begin();
  };

  // A peer that was refused, or sent what we could not take.
  void add_rejected(Ticket& ticket) { ticket.join(rejected_); }
  // A peer that has been sent our FIN.
  void add_fin_sent(Ticket& ticket) { ticket.join(fin_sent_); }

  // Leaves the unwelcome fewer than their limit.
  void trim();
  // False if none can go without the risk of losing a send to a good peer.
  bool close_one();

 private:
  Queue rejected_;
  Queue fin_sent_;
};

}  // namespace ndverbs::soft::iwarp
