// ndfake is a vendor's DLL as discovery sees it. It holds many providers, whose ids say how each
// behaves. The adapters that they open are softnd's.
#pragma once

#include "os/platform.hpp"

namespace ndverbs::fake {

enum class Behaviour : std::uint32_t {
  kWorks,
  kNeedsFactory,  // Gives its provider only through IClassFactory.
  kHasNoProvider,
  kCannotList,
  kCannotOpen,
  kHasNoAddress,
};

// A provider whose card has the address 127.0.0.`host`.
inline GUID provider_id(Behaviour behaviour, std::uint16_t host) {
  return {static_cast<std::uint32_t>(behaviour), host, 0, {}};
}

// The host number of the provider with the null id, which NDVERBS_PROVIDERS loads. Read at each
// call.
inline constexpr const char* kHostVariable = "NDVERBS_TEST_FAKE_HOST";

}  // namespace ndverbs::fake
