#pragma once

#include <cstdint>

namespace ndverbs::os {

std::uint32_t process_id() noexcept;

}  // namespace ndverbs::os
