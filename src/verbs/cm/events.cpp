#include "verbs/cm/events.hpp"

#include <algorithm>
#include <map>

#include "verbs/cm/id.hpp"

namespace ndverbs::verbs {
namespace {

// event_mutex guards the open channels, and the events that the program has not acknowledged.
auto& open_channels() {
  static auto& channels = *new std::map<const rdma_event_channel*, std::shared_ptr<CmEventChannel>>;
  return channels;
}

auto& lent_events() {
  static auto& events = *new CmEventChannel::Items;
  return events;
}

}  // namespace

void CmEvent::set_peer_params(const core::PeerParams& peers) noexcept {
  peer_params = peers;
  const auto narrow = [](ULONG reads) {
    return static_cast<std::uint8_t>(reads == UINT32_MAX ? 0
                                                         : std::min<ULONG>(reads, UINT8_MAX - 1));
  };
  param.conn.private_data = peer_params.length != 0 ? peer_params.bytes.data() : nullptr;
  param.conn.private_data_len = static_cast<std::uint8_t>(peer_params.length);
  param.conn.responder_resources = narrow(peer_params.reads.inbound);
  param.conn.initiator_depth = narrow(peer_params.reads.outbound);
}

CmChannel::CmChannel() : rdma_event_channel{} {
  auto event_channel = std::make_shared<CmEventChannel>();
  fd = event_channel->fd();
  const os::Guard guard(event_mutex);
  open_channels().emplace(this, std::move(event_channel));
}

CmChannel::~CmChannel() {
  os::Lock lock(event_mutex);
  const auto closed = open_channels().extract(this);
  lock.unlock();  // Unread connection requests are rejected outside the lock.
}

std::shared_ptr<CmEventChannel> CmChannel::event_channel_of(const rdma_event_channel* channel) {
  const os::Guard guard(event_mutex);
  const auto found = open_channels().find(channel);
  if (found == open_channels().end()) throw core::Error(EBADF, "");
  return found->second;
}

rdma_cm_event* next_event(const rdma_event_channel* channel) {
  const auto event_channel = CmChannel::event_channel_of(channel);
  os::Lock lock(event_mutex);
  CmEventChannel::Items one = event_channel->take(lock);
  CmEvent& event = one.front();
  event.place = one.begin();
  event.owner->unacked_events.issue();
  lent_events().splice(lent_events().end(), one);
  lock.unlock();
  try {
    event.owner->on_delivery(event);
  } catch (const std::exception&) {
    acknowledge(&event);
    throw;
  }
  return &event;
}

void acknowledge(rdma_cm_event* event) noexcept {
  auto& done = static_cast<CmEvent&>(*event);
  CmEventChannel::Items freed;
  const os::Guard guard(event_mutex);
  freed.splice(freed.end(), lent_events(), done.place);
  done.owner->unacked_events.acknowledge(1);
}

}  // namespace ndverbs::verbs

using namespace ndverbs;
using namespace ndverbs::verbs;

rdma_event_channel* rdma_create_event_channel() {
  return returning_pointer([] { return new CmChannel; });
}

void rdma_destroy_event_channel(rdma_event_channel* channel) {
  destroying([&] { delete static_cast<CmChannel*>(channel); });
}

int rdma_get_cm_event(rdma_event_channel* channel, rdma_cm_event** event) {
  return returning_minus_one([&] {
    rdma_cm_event*& got = core::required(event, "event");
    got = next_event(channel);
  });
}

int rdma_ack_cm_event(rdma_cm_event* event) {
  return destroying([&] { acknowledge(&core::required(event, "event")); }) == 0 ? 0 : -1;
}
