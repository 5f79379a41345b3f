// Windows' error texts in UTF-8. The C++ library gives them in the ANSI code page.
#pragma once

#include <string>
#include <system_error>

#include "os/platform.hpp"

namespace ndverbs::os {

std::string error_text(DWORD error);

// Use this in place of std::system_category().
const std::error_category& windows_category() noexcept;

}  // namespace ndverbs::os
