#pragma once

#include <cstdio>
#include <string_view>

namespace ndverbs::os {

bool errors_go_to_terminal() noexcept;

// Writes UTF-8 and flushes. A Windows console shows the text correctly whatever its code page.
void write_text(std::FILE* stream, std::string_view text);

}  // namespace ndverbs::os
