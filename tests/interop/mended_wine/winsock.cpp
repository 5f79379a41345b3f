// mended_wine.dll gives Wine's ws2_32.dll two things that Windows has: a catalog that takes a
// provider, and TCP's keep-alive options. It changes only Wine, since Intel's licence forbids
// altering Intel's programs.
#include "os/windows/imports.hpp"

#include <ws2spi.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

namespace {

using ndverbs::os::inside_module;

// The one installed provider. Processes share it through the file that NDVERBS_TEST_CATALOG names.
struct Installed {
  static FILE* open(const char* mode) {
    const char* const file = std::getenv("NDVERBS_TEST_CATALOG");
    return file == nullptr ? nullptr : std::fopen(file, mode);
  }

  static Installed load() {
    Installed stored;
    if (FILE* const file = open("rb")) {
      std::fread(&stored, sizeof stored, 1, file);
      std::fclose(file);
    }
    return stored;
  }

  bool store() const {
    FILE* const file = open("wb");
    if (file == nullptr) return false;
    std::fwrite(this, sizeof *this, 1, file);
    return std::fclose(file) == 0;
  }

  bool is(const GUID& id) const { return count > 0 && entries[0].ProviderId == id; }

  std::array<wchar_t, MAX_PATH> path{};
  std::array<WSAPROTOCOL_INFOW, 4> entries{};
  DWORD count = 0;
};

int fail(int* error, int code) {
  *error = code;
  return SOCKET_ERROR;
}

int install(GUID* id, const wchar_t* path, const WSAPROTOCOL_INFOW* entries, DWORD count,
            int* error) {
  Installed provider = Installed::load();
  if (provider.count > 0 || count > provider.entries.size()) return fail(error, WSANO_RECOVERY);
  std::wcsncpy(provider.path.data(), path, provider.path.size() - 1);
  std::copy_n(entries, count, provider.entries.begin());
  for (WSAPROTOCOL_INFOW& entry : provider.entries) entry.ProviderId = *id;
  provider.count = count;
  return provider.store() ? 0 : fail(error, WSANO_RECOVERY);
}

int uninstall(GUID* id, int* error) {
  return Installed::load().is(*id) && Installed().store() ? 0 : fail(error, WSAEFAULT);
}

int enumerate(int* protocols, WSAPROTOCOL_INFOW* entries, DWORD* size, int* error) {
  std::vector<WSAPROTOCOL_INFOW> all(32);
  auto room = static_cast<DWORD>(all.size() * sizeof *entries);
  all.resize(std::max(WSAEnumProtocolsW(protocols, all.data(), &room), 0));
  const Installed provider = Installed::load();
  all.insert(all.end(), provider.entries.begin(), provider.entries.begin() + provider.count);

  const auto needed = static_cast<DWORD>(all.size() * sizeof *entries);
  if (entries == nullptr || *size < needed) {
    *size = needed;
    return fail(error, WSAENOBUFS);
  }
  std::ranges::copy(all, entries);
  return static_cast<int>(all.size());
}

int get_path(GUID* id, wchar_t* path, int* length, int* error) {
  const Installed provider = Installed::load();
  if (!provider.is(*id)) return fail(error, WSAEINVAL);
  const auto needed = static_cast<int>(std::wcslen(provider.path.data()) + 1);
  if (path == nullptr || *length < needed) {
    *length = needed;
    return fail(error, WSAEFAULT);
  }
  std::copy_n(provider.path.begin(), needed, path);
  return 0;
}

// This library's own import was bound before the export was changed, and so leads to Wine's.
int set_option(SOCKET socket, int level, int name, const char* value, int size) {
  constexpr int kKeepIdle = 3;
  constexpr int kKeepCount = 16;
  constexpr int kKeepInterval = 17;
  const bool keep_alive =
      level == IPPROTO_TCP && (name == kKeepIdle || name == kKeepCount || name == kKeepInterval);
  return keep_alive ? 0 : setsockopt(socket, level, name, value, size);
}

template <class Value>
void overwrite(void* place, const Value& value) {
  DWORD rights = 0;
  VirtualProtect(place, sizeof value, PAGE_EXECUTE_READWRITE, &rights);
  std::memcpy(place, &value, sizeof value);
  VirtualProtect(place, sizeof value, rights, &rights);
}

// Makes one of Wine's functions jump to `replacement`, for every caller. Returns its address.
template <class Function>
char* replace(HMODULE winsock, const char* name, Function* replacement) {
  constexpr std::array<std::uint8_t, 6> kJumpToAddressThatFollows{0xFF, 0x25};
  auto* const code = reinterpret_cast<char*>(GetProcAddress(winsock, name));
  overwrite(code, kJumpToAddressThatFollows);
  overwrite(code + kJumpToAddressThatFollows.size(), replacement);
  return code;
}

// Only libraries that are loaded later see the change. `to` must lie inside the module.
void move_export(HMODULE module, const char* name, const char* to) {
  const char* const base = inside_module<char>(module, 0);
  const auto* headers =
      inside_module<IMAGE_NT_HEADERS>(module, inside_module<IMAGE_DOS_HEADER>(module, 0)->e_lfanew);
  const auto* exports = inside_module<IMAGE_EXPORT_DIRECTORY>(
      module, headers->OptionalHeader.DataDirectory[IMAGE_DIRECTORY_ENTRY_EXPORT].VirtualAddress);
  const auto* const from = reinterpret_cast<char*>(GetProcAddress(module, name));
  for (DWORD& offset : std::span(inside_module<DWORD>(module, exports->AddressOfFunctions),
                                 exports->NumberOfFunctions)) {
    if (base + offset == from) overwrite(&offset, static_cast<DWORD>(to - base));
  }
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): the system's name.
extern "C" BOOL WINAPI DllMain(HINSTANCE /*self*/, DWORD reason, void* /*reserved*/) {
  if (reason != DLL_PROCESS_ATTACH) return TRUE;
  HMODULE winsock = GetModuleHandleW(L"ws2_32.dll");
  replace(winsock, "WSCInstallProvider", install);
  replace(winsock, "WSCDeinstallProvider", uninstall);
  replace(winsock, "WSCEnumProtocols", enumerate);
  replace(winsock, "WSCGetProviderPath", get_path);
  // Wine's setsockopt is still needed, so the jump goes into a function that nobody calls.
  move_export(winsock, "setsockopt", replace(winsock, "WSCEnableNSProvider", set_option));
  return TRUE;
}
