// ofi_rxm's flow control. rxm sends and reads the credit messages, and the provider beneath it
// keeps the counts. A stock peer expects this, and on iWARP a message that finds no receive ends
// the connection.
#pragma once

#include <atomic>

#include "fabric/libfabric.hpp"

namespace ndverbs::fabric {

using SendCredits = ssize_t (*)(fid_ep* endpoint, std::uint64_t credits);

// One endpoint's credit counts. Thread-safe. Sends are not limited until enable() is called.
class Credits {
 public:
  void enable(std::uint64_t threshold) noexcept {
    threshold_.store(static_cast<std::int64_t>(threshold));
  }

  // Takes a credit for a request that consumes one of the peer's receives. The last credit is kept
  // for a credit message, or both sides could end up waiting.
  bool take(bool for_credit_message) noexcept {
    if (threshold_.load() == kDisabled) return true;
    if (peers_receives_.fetch_sub(1) > (for_credit_message ? 0 : 1)) return true;
    ++peers_receives_;
    return false;
  }
  void untake() noexcept {
    if (threshold_.load() != kDisabled) ++peers_receives_;
  }
  // The peer's grant may come before enable().
  void add(std::uint64_t credits) noexcept {
    peers_receives_ += static_cast<std::int64_t>(credits);
  }

  void count_receive() noexcept { ++ungranted_; }
  // Grants the peer credits for our new receives, once their number reaches the threshold.
  void grant(fid_ep* endpoint, SendCredits send) noexcept {
    std::int64_t count = ungranted_.load();
    if (count < threshold_.load() || count <= 0) return;
    count = ungranted_.exchange(0);
    if (count > 0 && send(endpoint, count) != 0) ungranted_ += count;
  }

 private:
  static constexpr std::int64_t kDisabled = INT64_MAX;

  // Each side starts with one credit.
  std::atomic<std::int64_t> peers_receives_{1};
  std::atomic<std::int64_t> ungranted_{-1};
  std::atomic<std::int64_t> threshold_{kDisabled};
};

// Implements fi_open_ops on a domain.
int open_domain_ops(fid* domain, const char* name, std::uint64_t flags, void** ops, void* context);

// Replaces the endpoint's transfer calls with ones that count credits, so that programs without
// ofi_rxm pay nothing for flow control.
void use_credited_ops(fid_ep& endpoint) noexcept;

}  // namespace ndverbs::fabric
