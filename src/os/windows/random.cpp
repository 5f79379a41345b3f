#include "os/random.hpp"

#include <system_error>

#include "os/platform.hpp"

// After windows.h, which it needs.
#include <bcrypt.h>

#include "os/windows/error_text.hpp"

namespace ndverbs::os {

void fill_random(std::span<std::byte> bytes) {
  const auto status =
      BCryptGenRandom(nullptr, reinterpret_cast<PUCHAR>(bytes.data()),
                      static_cast<ULONG>(bytes.size()), BCRYPT_USE_SYSTEM_PREFERRED_RNG);
  if (status != 0) throw std::system_error(status, windows_category(), "BCryptGenRandom");
}

}  // namespace ndverbs::os
