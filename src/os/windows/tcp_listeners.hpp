#pragma once

#include <cstdint>

namespace ndverbs::os {

// Whether any process listens on the port, at any address of the family. True if the system does
// not say. It reads the table of all listeners, and so is slow.
bool may_have_tcp_listener(int family, std::uint16_t port) noexcept;

}  // namespace ndverbs::os
