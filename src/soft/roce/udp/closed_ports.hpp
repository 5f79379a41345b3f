// Tells a host whose RoCE port has closed for good from one where it is passing to a new holder.
#pragma once

#include <array>

#include "os/address.hpp"
#include "soft/time.hpp"

namespace ndverbs::soft::roce {

class ClosedPorts {
 public:
  // Notes ICMP's report. True if the host has sent only such reports for longer than a change of
  // holder takes.
  bool confirm(const os::SocketAddress& host, Time now) noexcept;
  void on_packet(const os::SocketAddress& host, Time now) noexcept {
    if (count_ != 0) [[unlikely]]
      forget(host, now);
  }

 private:
  struct Reports {
    os::SocketAddress host;
    Time first;
    Time last;
  };

  // Also forgets the hosts whose reports have ceased.
  void forget(const os::SocketAddress& host, Time now) noexcept;

  // The connections of a host that finds no place here end by their timeout.
  std::array<Reports, 64> reports_;
  std::size_t count_ = 0;
};

}  // namespace ndverbs::soft::roce
