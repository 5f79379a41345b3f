// One end of a RoCE connection, with the test as its network and its clock.
#pragma once

#include "soft/engine/queue_rig.hpp"
#include "soft/roce/rc/queue_pair.hpp"

namespace ndverbs::test {

namespace roce = soft::roce;

using Datagrams = std::vector<Data>;

// Both directions start just before the sequence numbers wrap.
inline constexpr roce::Terms kRoceTerms{.peer_queue_pair = 0x123456,
                                        .first_psn = 0xfffffe,
                                        .peer_first_psn = 0xfffffe,
                                        .mtu = 256,
                                        .outbound_reads = 4};

inline roce::Header header_of(const Data& datagram) { return roce::parse_packet(datagram)->header; }

class RoceRig : public QueueRig {
 public:
  explicit RoceRig(const roce::Terms& terms = kRoceTerms) : connection(queues, terms, now) {
    connection.start_sending();
  }

  // As after a read that has emptied the socket.
  Datagrams output() {
    connection.responder().gap().on_socket_empty(now);
    return output_while_reading();
  }

  Datagrams output_while_reading() {
    Datagrams sent;
    do {
      outbox_.start({}, roce::Framing::kUdp);
      connection.fill(outbox_, now);
      for (const os::Burst& burst : outbox_.bursts()) {
        sent.emplace_back(burst.bytes.begin(), burst.bytes.end());
      }
    } while (outbox_.full());
    return sent;
  }

  void input(const Data& datagram) { connection.receive(*roce::parse_packet(datagram), now); }
  void input(const Datagrams& datagrams) {
    for (const Data& datagram : datagrams) input(datagram);
  }

  void reach_deadline() {
    now = connection.deadline();
    connection.on_deadline(now);
  }

  // As its link would after a fault. Gives the packet that the peer is owed.
  Data end() {
    outbox_.start({}, roce::Framing::kUdp);
    outbox_.add(connection.last_word());
    queues.close(true);
    return {outbox_.bursts()[0].bytes.begin(), outbox_.bursts()[0].bytes.end()};
  }

  soft::Time now{};
  roce::Connection connection;

 private:
  roce::Outbox outbox_;
};

}  // namespace ndverbs::test
