// One end of a RoCE connection, with the test as its network and its clock.
#pragma once

#include "soft/engine/queue_rig.hpp"
#include "soft/roce/rc/queue_pair.hpp"

namespace ndverbs::test {

namespace roce = soft::roce;

using Datagrams = std::vector<Data>;

// Both directions start just before the PSNs wrap.
inline constexpr roce::QpAttributes kRoceAttributes{
    .peer_qpn = 0x123456, .first_psn = 0xfffffe, .peer_first_psn = 0xfffffe, .mtu = 256, .ord = 4};

inline roce::TransportHeaders header_of(const Data& datagram) {
  return roce::parse_packet(datagram)->header;
}

class RoceRig : public QueueRig {
 public:
  explicit RoceRig(const roce::QpAttributes& attributes = kRoceAttributes)
      : connection(queues, attributes, now) {
    connection.start_sending();
  }

  // The packets that are sent after a read that has emptied the socket.
  Datagrams output() {
    connection.responder().gap().on_socket_empty(now);
    return output_while_reading();
  }

  Datagrams output_while_reading() {
    Datagrams sent;
    do {
      batch_.start({}, roce::Framing::kUdp);
      connection.fill(batch_, now);
      for (const os::Burst& burst : batch_.bursts()) {
        sent.emplace_back(burst.bytes.begin(), burst.bytes.end());
      }
    } while (batch_.full());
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

  // Closes the queues as UdpQueuePair would after a fault. Returns the final ACK or NAK.
  Data end() {
    batch_.start({}, roce::Framing::kUdp);
    batch_.add(connection.final_ack());
    queues.close(true);
    return {batch_.bursts()[0].bytes.begin(), batch_.bursts()[0].bytes.end()};
  }

  soft::Time now{};
  roce::RcQueuePair connection;

 private:
  roce::PacketBatch batch_;
};

}  // namespace ndverbs::test
