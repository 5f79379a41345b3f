#include "os/catalog.hpp"

#include <ws2spi.h>

#include <algorithm>
#include <array>
#include <system_error>

#include "os/windows/error_text.hpp"
#include "os/windows/text.hpp"

namespace ndverbs::os {
namespace {

[[noreturn]] void throw_catalog_error(int error, const char* call) {
  // Microsoft documents that these calls give WSANO_RECOVERY when the caller lacks the privilege.
  if (error == WSAEACCES || error == WSANO_RECOVERY || error == ERROR_ACCESS_DENIED) {
    throw std::system_error(std::make_error_code(std::errc::permission_denied), call);
  }
  throw std::system_error(error, windows_category(), call);
}

WSAPROTOCOL_INFOW protocol_of(const CatalogEntry& entry) {
  WSAPROTOCOL_INFOW protocol{};
  protocol.dwServiceFlags1 = entry.service_flags;
  protocol.dwProviderFlags = entry.provider_flags;
  protocol.ProviderId = entry.provider_id;
  protocol.ProtocolChain.ChainLen = BASE_PROTOCOL;
  protocol.iVersion = entry.version;
  protocol.iAddressFamily = entry.address_family;
  protocol.iMinSockAddr = protocol.iMaxSockAddr =
      entry.address_family == AF_INET ? sizeof(sockaddr_in) : sizeof(sockaddr_in6);
  protocol.iSocketType = entry.socket_type;
  protocol.iProtocol = entry.protocol;
  protocol.iProtocolMaxOffset = entry.protocol_max_offset;
  protocol.iNetworkByteOrder = BIGENDIAN;
  protocol.dwMessageSize = UINT32_MAX;
  to_wide(entry.name).copy(protocol.szProtocol, WSAPROTOCOL_LEN);
  return protocol;
}

class WinsockCatalog final : public EditableCatalog {
 public:
  std::vector<CatalogEntry> entries() const override {
    start_sockets();
    std::vector<WSAPROTOCOL_INFOW> protocols;
    DWORD size = 0;
    int error = 0;
    int count = 0;
    while ((count = WSCEnumProtocols(nullptr, protocols.data(), &size, &error)) == SOCKET_ERROR) {
      if (error != WSAENOBUFS) throw_catalog_error(error, "WSCEnumProtocols");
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
      throw_catalog_error(error, "WSCGetProviderPath");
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

  void install(const std::string& path, const std::vector<CatalogEntry>& entries) const override {
    std::vector<WSAPROTOCOL_INFOW> protocols(entries.size());
    std::ranges::transform(entries, protocols.begin(), protocol_of);
    GUID id = entries.front().provider_id;
    int error = 0;
    if (WSCInstallProvider(&id, to_wide(path).c_str(), protocols.data(),
                           static_cast<DWORD>(protocols.size()), &error) != 0) {
      throw_catalog_error(error, "WSCInstallProvider");
    }
  }

  void remove(const GUID& provider_id) const override {
    GUID id = provider_id;
    int error = 0;
    if (WSCDeinstallProvider(&id, &error) != 0) throw_catalog_error(error, "WSCDeinstallProvider");
  }
};

}  // namespace

const EditableCatalog& system_catalog() noexcept {
  static constexpr WinsockCatalog kCatalog;
  return kCatalog;
}

}  // namespace ndverbs::os
