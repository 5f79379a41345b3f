#include "os/windows/error_text.hpp"

#include <array>

#include "os/windows/text.hpp"

namespace ndverbs::os {
namespace {

class WindowsCategory final : public std::error_category {
 public:
  const char* name() const noexcept override { return "windows"; }
  std::string message(int error) const override { return error_text(static_cast<DWORD>(error)); }
  std::error_condition default_error_condition(int error) const noexcept override {
    return std::system_category().default_error_condition(error);
  }
};

}  // namespace

std::string error_text(DWORD error) {
  constexpr DWORD kOneLine =
      FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS | FORMAT_MESSAGE_MAX_WIDTH_MASK;
  std::array<wchar_t, 1024> buffer{};
  const std::wstring_view text(
      buffer.data(),
      FormatMessageW(kOneLine, nullptr, error, 0, buffer.data(), buffer.size(), nullptr));
  if (text.empty()) return "error " + std::to_string(error);
  return to_utf8(text.substr(0, text.find_last_not_of(L". \r\n") + 1));
}

const std::error_category& windows_category() noexcept {
  static const WindowsCategory category;
  return category;
}

}  // namespace ndverbs::os
