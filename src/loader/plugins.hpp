// Finding and loading providers.
#pragma once

#include <rdma/fabric.h>
#include <rdma/providers/fi_prov.h>

#include <span>
#include <string_view>

namespace ndverbs::loader {

struct Plugin {
  const fi_provider* provider;
  std::string_view alias;  // Empty if it has none, or if another provider may have that name.
};

// Returns the providers in FI_PROVIDER_PATH and then those in this library's folder. The first call
// loads them, and they stay until the process ends.
std::span<const Plugin> plugins();

}  // namespace ndverbs::loader
