#pragma once

#include "cli/client.hpp"

namespace ndverbs::cli {

// What came of calling a peer with the software transport that is not the chosen one.
struct OtherTransport {
  const char* name;     // "iWARP" or "RoCE".
  const char* setting;  // Its value of NDVERBS_SOFT.
  bool is_accepted;
  bool is_refused;  // The peer has said no. A failure that is neither proves nothing.
  std::string failure;
};

// Returns nothing unless the software adapter is what reaches the peer. No connection may be open,
// since this changes the environment for a moment.
std::optional<OtherTransport> try_other_transport(const Peer& peer);

}  // namespace ndverbs::cli
