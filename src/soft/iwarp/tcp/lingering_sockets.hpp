#pragma once

#include "base/intrusive_list.hpp"

namespace ndverbs::soft::iwarp {

class TcpConnection;

// The connections that have ended, and keep a socket only because their peer has not closed. A peer
// can stay like that for long, so these sockets are closed when new connections need them.
class LingeringSockets {
  using Queue = base::IntrusiveList<TcpConnection>;  // Oldest first.

 public:
  using Node = Queue::Node;

  // Adds a peer that was rejected, or that broke the protocol.
  void add_rejected(Node& node) { add(rejected_, node); }
  // Adds a peer that has been sent our FIN.
  void add_fin_sent(Node& node) { add(fin_sent_, node); }

  // Closes the oldest rejected sockets until there is room for one more.
  void trim();
  // False if no socket can be closed without the risk of losing a send to a good peer.
  bool close_one();

 private:
  // A connection stays in the first queue that it joins.
  static void add(Queue& queue, Node& node) {
    if (!node.is_linked()) queue.push_back(node);
  }

  Queue rejected_;
  Queue fin_sent_;
};

}  // namespace ndverbs::soft::iwarp
