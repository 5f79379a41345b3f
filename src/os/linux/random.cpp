#include "os/random.hpp"

#include <unistd.h>

#include <cerrno>
#include <system_error>

namespace ndverbs::os {

void fill_random(std::span<std::byte> bytes) {
  if (getentropy(bytes.data(), bytes.size()) != 0) {
    throw std::system_error(errno, std::generic_category(), "getentropy");
  }
}

}  // namespace ndverbs::os
