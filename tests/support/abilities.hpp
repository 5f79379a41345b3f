// What each adapter can do, and so which cases of the two API layers apply to it.
#pragma once

#include <string>

namespace ndverbs::test {

enum Ability : unsigned {
  kLateReceives = 1U << 0U,  // A message waits for its receive.
  kSharedReceives = 1U << 1U,
  kImmediates = 1U << 2U,
  kProtectionDomains = 1U << 3U,
  kFirstSendRule = 1U << 4U,
  kCombinedLimit = 1U << 5U,  // It refuses queue sizes together that it takes one by one.
  kIwarpWire = 1U << 6U,
  kRoceWire = 1U << 7U,
  // It runs on the transport that it claims. The Mellanox profiles claim RoCE, whose writes wait
  // for the peer's ACK, but run on iWARP.
  kTrueTransport = 1U << 8U,
  // It is software iWARP, on which the cases that bring their own adapter run too.
  kDefaultAdapter = 1U << 9U,
};

// The adapter is the one that NDVERBS_TEST_PROFILE or NDVERBS_SOFT names.
bool adapter_has(Ability ability);

// Returns a GoogleTest filter that also leaves out the cases that do not apply to the adapter.
std::string filter_for_adapter(std::string filter);

}  // namespace ndverbs::test
