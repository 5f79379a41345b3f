#include "os/names.hpp"

#include <cstring>
#include <memory>

#include "os/windows/error_text.hpp"

namespace ndverbs::os {
namespace {

// A program's arguments come in the ANSI code page, which is seldom valid as UTF-8.
std::wstring wide_name(const char* name) {
  if (name == nullptr) return {};
  const bool is_utf8 =
      MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, name, -1, nullptr, 0) != 0;
  const int length = static_cast<int>(std::strlen(name));
  std::wstring wide(length, L'\0');
  wide.resize(
      MultiByteToWideChar(is_utf8 ? CP_UTF8 : CP_ACP, 0, name, length, wide.data(), length));
  return wide;
}

}  // namespace

std::vector<SocketAddress> look_up_name(const NameLookup& lookup, int flags, std::string& error) {
  const ADDRINFOW hints{.ai_flags = flags, .ai_family = lookup.family, .ai_socktype = SOCK_STREAM};
  const std::wstring node = wide_name(lookup.node);
  const std::wstring service = wide_name(lookup.service);
  ADDRINFOW* first = nullptr;
  if (const int code =
          GetAddrInfoW(lookup.node != nullptr ? node.c_str() : nullptr,
                       lookup.service != nullptr ? service.c_str() : nullptr, &hints, &first)) {
    error = error_text(code);
    return {};
  }
  const std::unique_ptr<ADDRINFOW, decltype(&FreeAddrInfoW)> owner(first, FreeAddrInfoW);
  return addresses_in(first);
}

}  // namespace ndverbs::os
