#include "os/catalog.hpp"

#include <ws2spi.h>

#include <array>
#include <system_error>

#include "os/windows/text.hpp"

namespace ndverbs::os {
namespace {

class WinsockCatalog final : public Catalog {
 public:
  std::vector<CatalogEntry> entries() const override {
    start_sockets();
    std::vector<WSAPROTOCOL_INFOW> protocols;
    DWORD size = 0;
    int error = 0;
    int count = 0;
    while ((count = WSCEnumProtocols(nullptr, protocols.data(), &size, &error)) == SOCKET_ERROR) {
      if (error != WSAENOBUFS)
        throw std::system_error(error, std::system_category(), "WSCEnumProtocols");
      protocols.resize(size / sizeof(WSAPROTOCOL_INFOW) + 1);
    }
    protocols.resize(count);

    std::vector<CatalogEntry> found;
    found.reserve(protocols.size());
    for (const WSAPROTOCOL_INFOW& protocol : protocols) {
      found.push_back({protocol.ProviderId, to_utf8(protocol.szProtocol), protocol.dwServiceFlags1,
                       protocol.dwProviderFlags, protocol.iVersion, protocol.iAddressFamily,
                       protocol.iSocketType, protocol.iProtocol, protocol.iProtocolMaxOffset});
    }
    return found;
  }

  std::string path_of(const GUID& provider_id) const override {
    GUID id = provider_id;
    std::array<wchar_t, MAX_PATH + 1> stored{};
    int length = MAX_PATH;
    int error = 0;
    if (WSCGetProviderPath(&id, stored.data(), &length, &error) != 0) {
      throw std::system_error(error, std::system_category(), "WSCGetProviderPath");
    }
    std::wstring path(ExpandEnvironmentStringsW(stored.data(), nullptr, 0), L'\0');
    ExpandEnvironmentStringsW(stored.data(), path.data(), static_cast<DWORD>(path.size()));
    // A bare name is a DLL in the system's folder.
    if (path.find_first_of(L"\\/") == std::wstring::npos) {
      GetSystemDirectoryW(stored.data(), MAX_PATH);
      path = std::wstring(stored.data()) + L"\\" + path;
    }
    return to_utf8(path.c_str());  // NOLINT(readability-redundant-string-cstr): drops the null.
  }
};

}  // namespace

const Catalog& system_catalog() noexcept {
  static constexpr WinsockCatalog kCatalog;
  return kCatalog;
}

}  // namespace ndverbs::os
