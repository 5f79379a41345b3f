// What the objects of one imitated adapter share.
#pragma once

#include <memory>
#include <string_view>
#include <unordered_set>

#include "os/mutex.hpp"
#include "profiles/profile.hpp"
#include "profiles/relay.hpp"

namespace ndverbs::profiles {

struct Card {
  const Profile& profile;
  spi::AdapterInfo info{.info_version = spi::kVersion2};
  std::unique_ptr<Relay> relay;  // Only if the profile is strict, or has a disconnect_time.

  os::Mutex mutex;
  std::unordered_set<UINT32> read_sinks;  // Local tokens.
};

using SharedCard = std::shared_ptr<Card>;

// Ends the process, and so the test, naming the rule that the client broke.
[[noreturn]] void misuse(std::string_view what);

}  // namespace ndverbs::profiles
