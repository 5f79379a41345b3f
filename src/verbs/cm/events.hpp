// rdma_cm's events and their channels.
#pragma once

#include <optional>

#include "core/cm/connector.hpp"
#include "spi/verbs_queue_pair.hpp"
#include "verbs/entry.hpp"
#include "verbs/event_channel.hpp"

namespace ndverbs::verbs {

class CmId;

struct CmEvent final : rdma_cm_event {
  CmEvent() : rdma_cm_event{} {}

  void set_peer_params(const core::PeerParams& peers) noexcept;

  CmId* owner = nullptr;  // The id that waits for the acknowledgement: for a request, the listener.
  // The event's place in lent_events(), until it is acknowledged.
  std::list<CmEvent>::iterator place;
  core::PeerParams peer_params;
  // A connection request has no id of its own until the program gets the event.
  std::unique_ptr<core::Connector> request;
  std::optional<core::AdapterAddress> device;
  spi::SidrRequest sidr_request;  // Takes the place of those two on RDMA_PS_UDP.
};

using CmEventChannel = EventChannel<CmEvent>;

struct CmChannel final : rdma_event_channel {
  // Throws EBADF for a destroyed channel. A program's event thread may call rdma_get_cm_event on
  // one, and on Linux gets an error.
  static std::shared_ptr<CmEventChannel> event_channel_of(const rdma_event_channel* channel);

  CmChannel();
  ~CmChannel();
  CmChannel(const CmChannel&) = delete;
  CmChannel& operator=(const CmChannel&) = delete;
};

// Returns the next event. Blocks unless the program has made the descriptor non-blocking.
rdma_cm_event* next_event(const rdma_event_channel* channel);
void acknowledge(rdma_cm_event* event) noexcept;

}  // namespace ndverbs::verbs
