#include "os/environment.hpp"

#include "os/windows/text.hpp"

namespace ndverbs::os {

std::optional<std::string> environment_variable(const char* name) {
  constexpr DWORD kLongestValue = 32767;
  std::wstring value(kLongestValue, L'\0');
  value.resize(GetEnvironmentVariableW(to_wide(name).c_str(), value.data(), kLongestValue));
  if (value.empty()) return std::nullopt;
  return to_utf8(value);
}

}  // namespace ndverbs::os
