#include "os/environment.hpp"

#include <memory>

#include "os/windows/text.hpp"

namespace ndverbs::os {

std::optional<std::string> environment_variable(const char* name) {
  constexpr DWORD kLongestValue = 32767;
  std::wstring value(kLongestValue, L'\0');
  value.resize(GetEnvironmentVariableW(to_wide(name).c_str(), value.data(), kLongestValue));
  if (value.empty()) return std::nullopt;
  return to_utf8(value);
}

void set_environment_variable(const char* name, const std::string& value) {
  SetEnvironmentVariableW(to_wide(name).c_str(), to_wide(value).c_str());
}

std::map<std::string, std::string> environment_variables() {
  const std::unique_ptr<wchar_t, BOOL (*)(wchar_t*)> block(GetEnvironmentStringsW(),
                                                           FreeEnvironmentStringsW);
  std::map<std::string, std::string> all;
  for (const wchar_t* next = block.get(); next != nullptr && *next != 0; next += wcslen(next) + 1) {
    const std::string entry = to_utf8(next);
    const std::size_t equals = entry.find('=', 1);
    all.emplace(entry.substr(0, equals), entry.substr(equals + 1));
  }
  return all;
}

}  // namespace ndverbs::os
