// The unreliable datagram service (UD). Each message is one packet, so there is no state.
#pragma once

#include "soft/queues/work_queues.hpp"
#include "soft/roce/packet_batch.hpp"

namespace ndverbs::soft::roce {

// What a datagram's headers say beside the request itself.
struct DatagramAddress {
  std::uint32_t qpn;
  std::uint32_t qkey;
  std::uint32_t source_qpn;
  Psn psn;
};

// Adds the oldest request to `batch`, and completes it. False if it has failed.
bool send_datagram(SendQueue& sends, const DatagramAddress& address, PacketBatch& batch);

// Puts a datagram in a receive, behind an IP header that is made from `from` and `to`, since a
// socket hides the real one. With no receive it is dropped. A receive that is too short fails, but
// the queue pair goes on, or any peer could end it.
void receive_datagram(MessagePlacer& placer, const Packet& packet, const os::SocketAddress& from,
                      const os::SocketAddress& to);

}  // namespace ndverbs::soft::roce
