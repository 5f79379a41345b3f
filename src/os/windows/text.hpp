// Text is UTF-8 everywhere above os/.
#pragma once

#include <string>
#include <string_view>

#include "os/platform.hpp"

namespace ndverbs::os {

inline std::string to_utf8(std::wstring_view wide) {
  std::string text(wide.size() * 3, '\0');
  text.resize(WideCharToMultiByte(CP_UTF8, 0, wide.data(), static_cast<int>(wide.size()),
                                  text.data(), static_cast<int>(text.size()), nullptr, nullptr));
  return text;
}

inline std::wstring to_wide(std::string_view text) {
  std::wstring wide(text.size(), L'\0');
  wide.resize(MultiByteToWideChar(CP_UTF8, 0, text.data(), static_cast<int>(text.size()),
                                  wide.data(), static_cast<int>(wide.size())));
  return wide;
}

}  // namespace ndverbs::os
