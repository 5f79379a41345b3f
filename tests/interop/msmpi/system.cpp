#include "patch.hpp"
#include "spi/types.hpp"
#include "stand_ins.hpp"

namespace ndverbs::msmpi {
namespace {

std::wstring catalog_path;

int list_catalog(int*, WSAPROTOCOL_INFOW* entries, DWORD* size, int* error) {
  constexpr DWORD kNetworkDirectProvider = 0x10;
  if (*size < sizeof *entries) {
    *size = sizeof *entries;
    *error = WSAENOBUFS;
    return SOCKET_ERROR;
  }
  *entries = {};
  entries->dwServiceFlags1 =
      XP1_GUARANTEED_DELIVERY | XP1_GUARANTEED_ORDER | XP1_MESSAGE_ORIENTED | XP1_CONNECT_DATA;
  entries->dwProviderFlags = PFL_HIDDEN | kNetworkDirectProvider;
  entries->iVersion = spi::kVersion2;
  entries->iAddressFamily = AF_INET;
  entries->iSocketType = -1;
  return 1;
}

int get_provider_path(GUID*, wchar_t* path, const int* room, int*) {
  lstrcpynW(path, catalog_path.c_str(), *room);
  return 0;
}

// The first call yields a handle, and later ones wait on it for a change that never comes.
int watch_catalog(HANDLE* handle, WSAOVERLAPPED* overlapped, void*) {
  if (overlapped != nullptr) {
    WSASetLastError(WSA_IO_PENDING);
    return SOCKET_ERROR;
  }
  *handle = reinterpret_cast<HANDLE>(socket(AF_INET, SOCK_STREAM, 0));
  return 0;
}

BOOL accept_callback() { return TRUE; }

void* find_export(HMODULE module, const char* name) {
  if (!IS_INTRESOURCE(name) && std::string_view(name).ends_with("SecureMemoryCacheCallback")) {
    return reinterpret_cast<void*>(accept_callback);
  }
  return reinterpret_cast<void*>(GetProcAddress(module, name));
}

}  // namespace

void stand_in_for_catalog(HMODULE msmpi, const std::wstring& provider_path) {
  catalog_path = provider_path;
  replace_import(msmpi, "WSCEnumProtocols", list_catalog);
  replace_import(msmpi, "WSCGetProviderPath", get_provider_path);
  replace_import(msmpi, "WSAProviderConfigChange", watch_catalog);
}

void stand_in_for_memory_callbacks(HMODULE msmpi) {
  replace_import(msmpi, "GetProcAddress", find_export);
}

}  // namespace ndverbs::msmpi
