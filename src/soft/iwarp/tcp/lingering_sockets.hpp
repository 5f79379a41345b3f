#pragma once

#include <list>
#include <utility>

namespace ndverbs::soft::iwarp {

class TcpConnection;

// The connections that have ended, and keep a socket only because their peer has not closed. A peer
// can stay like that for long, so these sockets are closed when new connections need them.
class LingeringSockets {
  using Queue = std::list<TcpConnection*>;  // Oldest first.

 public:
  // A connection's list node. It is made with the connection, so that ending one allocates nothing.
  class Ticket {
   public:
    explicit Ticket(TcpConnection& connection) : home_{&connection} {}
    Ticket(const Ticket&) = delete;
    Ticket& operator=(const Ticket&) = delete;
    ~Ticket() { leave(); }

    void leave() { home_.splice(home_.end(), *std::exchange(queue_, &home_), place_); }

   private:
    friend LingeringSockets;

    // A ticket stays in the first queue that it joins.
    void join(Queue& queue) {
      if (queue_ == &home_) (queue_ = &queue)->splice(queue.end(), home_);
    }

    Queue home_;
    Queue* queue_ = &home_;
    Queue::iterator place_ = home_.begin();
  };

  // Adds a peer that was rejected, or that broke the protocol.
  void add_rejected(Ticket& ticket) { ticket.join(rejected_); }
  // Adds a peer that has been sent our FIN.
  void add_fin_sent(Ticket& ticket) { ticket.join(fin_sent_); }

  // Closes the oldest rejected sockets until there is room for one more.
  void trim();
  // False if no socket can be closed without the risk of losing a send to a good peer.
  bool close_one();

 private:
  Queue rejected_;
  Queue fin_sent_;
};

}  // namespace ndverbs::soft::iwarp
