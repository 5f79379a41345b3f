#include "cli/assumptions.hpp"

#include <algorithm>
#include <stdexcept>
#include <string>

namespace ndverbs::cli {
namespace {

constexpr Assumption kAssumptions[] = {
    {"providers", "Every ND provider loads", "NDVERBS_PROVIDERS"},
    {"adapters", "There is an adapter, and we can tell its transport", "NDVERBS_TRANSPORT"},
    {"queue_sizes", "The default queue sizes open", "FI_NDVERBS_TX_SIZE, FI_NDVERBS_RX_SIZE"},
    {"socket_buffer", "A UDP socket can hold a card's burst"},
    {"firewall", "The firewall's rules can be read, and let the software adapter in"},
    {"program_files", "Only administrators can change Program Files", "ndverbs register --force"},

    {"port_wait", "A wait on a completion port's handle ends when a packet arrives"},
    {"pipe_failure", "A cancelled or overflowed read of a pipe reaches a port as a failure"},
    {"segment_size", "TCP_MAXSEG gives the segment size", "NDVERBS_SOFT_FRAME_SIZE=1428"},
    {"full_window", "TCP_MAXRT spares a peer that has no room", "NDVERBS_SOFT_TIMEOUT_MS"},
    {"rebind", "The connections of a closed listener do not keep out a bind"},
    {"precise_timer", "A high-resolution timer does not wait for the clock's tick"},
    {"coalescing", "UDP receives can be coalesced"},
    {"loader_lock", "The process's block names the loader's lock"},
    {"debug_runtime", "The debug runtime exports _get_heap_handle and _CrtIsValidHeapPointer"},

    {"listen", "The adapter can listen"},
    {"connect", "The adapter connects in rdma_cm's TCP port space"},
    {"private_data", "Private data arrives as it was sent"},
    {"messages", "Messages arrive whole"},
    {"key_order", "A remote token is the key in network byte order", "NDVERBS_TOKEN_ORDER=host"},
    {"reads_writes", "RDMA Writes and Reads arrive whole"},
    {"first_send", "The side that accepted may send first", "NDVERBS_TRANSPORT"},
    {"late_receive", "A message waits for its receive"},
    {"tagged", "FI_EP_RDM carries tagged messages"},
    {"speed", "The link carries 8 MiB in one request"},

    {"registration", "The driver takes ND_MR_FLAG_DO_NOT_SECURE_VM"},
    {"order", "The driver completes each queue's requests in order"},
    {"notify", "One completion finishes every outstanding Notify"},
    {"flush", "The driver flushes posted requests after a disconnect"},
    {"post_after_flush", "The driver takes a post after the flush, and cancels it"},
    {"disconnect", "The driver finishes a Disconnect that is cancelled"},
    {"complete_connect", "CompleteConnect returns within 50 ms"},
    {"inline", "The driver sends all the inline data that it takes", "FI_NDVERBS_INLINE_SIZE"},
    {"shared_receives", "A shared receive queue works"},
    {"immediates", "Immediate data arrives"},
    {"by_hand", "An RC queue pair can be connected by hand"},
    {"atomics", "Atomics work"},
    {"uc", "A UC queue pair works"},
    {"ud", "A UD queue pair works"},
};

}  // namespace

const Assumption& assumption_of(std::string_view check) {
  const auto* found = std::ranges::find(kAssumptions, check, &Assumption::check);
  if (found == std::end(kAssumptions))
    throw std::logic_error("no assumption is listed for " + std::string(check));
  return *found;
}

}  // namespace ndverbs::cli
