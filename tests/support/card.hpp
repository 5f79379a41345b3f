#pragma once

#include "os/module.hpp"
#include "support/process.hpp"

namespace ndverbs::test {

// The environment for delegated_to_child() that selects an imitated card, whatever adapter the
// suite runs on.
inline Environment on_card(const std::string& profile) {
  return {{"NDVERBS_PROVIDERS", os::packaged_library_path("ndprofile")},
          {"NDVERBS_TEST_PROFILE", profile},
          {"NDVERBS_SOFT", "iwarp"}};
}

}  // namespace ndverbs::test
