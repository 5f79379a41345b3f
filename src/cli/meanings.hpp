// What status and error codes mean to someone who has just met one.
#pragma once

#include <span>

#include "spi/status.hpp"

namespace ndverbs::cli {

struct Meaning {
  const char* text;
  const char* causes;
};

// `status` must be one that has a name.
Meaning meaning_of(HRESULT status) noexcept;

struct FabricError {
  int number;
  const char* name;
  const char* causes;
};

std::span<const FabricError> fabric_errors() noexcept;

}  // namespace ndverbs::cli
