// Wine has no catalog, so this program defines the two calls that read it, as Windows documents
// them.
#include "os/catalog.hpp"

#include <gtest/gtest.h>
#include <ws2spi.h>

#include <algorithm>
#include <cwchar>
#include <system_error>

#include "support/process.hpp"

namespace {

std::vector<WSAPROTOCOL_INFOW> installed_protocols;
const wchar_t* installed_path = nullptr;

}  // namespace

extern "C" int WSPAPI WSCEnumProtocols(LPINT, LPWSAPROTOCOL_INFOW protocols, LPDWORD size,
                                       LPINT error) {
  const auto needed = static_cast<DWORD>(installed_protocols.size() * sizeof *protocols);
  if (*size < needed) {
    *size = needed;
    *error = WSAENOBUFS;
    return SOCKET_ERROR;
  }
  std::ranges::copy(installed_protocols, protocols);
  return static_cast<int>(installed_protocols.size());
}

extern "C" int WSPAPI WSCGetProviderPath(LPGUID, WCHAR* path, LPINT, LPINT error) {
  if (installed_path == nullptr) {
    *error = WSAEINVAL;
    return SOCKET_ERROR;
  }
  std::wmemcpy(path, installed_path, std::wcslen(installed_path) + 1);
  return 0;
}

namespace ndverbs::os {
namespace {

TEST(WinsockCatalog, ListsEveryEntryWithItsMarks) {
  installed_protocols.resize(40);
  installed_protocols.back() = {.dwServiceFlags1 = 0x8E,
                                .dwProviderFlags = 0x14,
                                .ProviderId = {7},
                                .iVersion = 0x20000,
                                .iAddressFamily = AF_INET6,
                                .iSocketType = -1,
                                .iProtocol = 2,
                                .iProtocolMaxOffset = 3,
                                .szProtocol = {L'\u00e9', L'5'}};
  const std::vector<CatalogEntry> entries = system_catalog().entries();
  installed_protocols.clear();
  ASSERT_EQ(entries.size(), 40U);
  const CatalogEntry& entry = entries.back();
  EXPECT_EQ(entry.name,
            "\xc3\xa9"
            "5");
  EXPECT_EQ(std::tuple(entry.provider_id.Data1, entry.service_flags, entry.provider_flags,
                       entry.version, entry.address_family, entry.socket_type, entry.protocol,
                       entry.protocol_max_offset),
            std::tuple(7UL, 0x8EU, 0x14U, 0x20000, AF_INET6, -1, 2, 3));
}

TEST(WinsockCatalog, PathsAreExpandedAndNeverSearchedFor) {
  const test::ScopedVariable folder("NDVERBS_TEST_FOLDER", "D:\\My drivers");
  installed_path = L"%NDVERBS_TEST_FOLDER%\\mlx5nd.dll";
  EXPECT_EQ(system_catalog().path_of({}), "D:\\My drivers\\mlx5nd.dll");
  installed_path = L"mlx5nd.dll";
  EXPECT_TRUE(system_catalog().path_of({}).ends_with("32\\mlx5nd.dll"));
  installed_path = nullptr;
  EXPECT_THROW(system_catalog().path_of({}), std::system_error);
}

}  // namespace
}  // namespace ndverbs::os
