#include "patch.hpp"

#include <cstdio>
#include <cstdlib>
#include <string>
#include <utility>

namespace ndverbs::msmpi {
namespace {

template <class Type>
Type* inside(HMODULE module, ULONGLONG offset) {
  return reinterpret_cast<Type*>(reinterpret_cast<char*>(module) + offset);
}

}  // namespace

void give_up(std::string_view why) {
  std::fprintf(stderr, "error: %s\n", std::string(why).c_str());
  std::_Exit(EXIT_FAILURE);
}

void* overwrite(void** slot, void* function) {
  DWORD protection = 0;
  VirtualProtect(slot, sizeof *slot, PAGE_EXECUTE_READWRITE, &protection);
  void* const old = std::exchange(*slot, function);
  VirtualProtect(slot, sizeof *slot, protection, &protection);
  return old;
}

void** import_slot(HMODULE module, std::string_view name) {
  const auto* headers =
      inside<IMAGE_NT_HEADERS>(module, inside<IMAGE_DOS_HEADER>(module, 0)->e_lfanew);
  const DWORD table =
      headers->OptionalHeader.DataDirectory[IMAGE_DIRECTORY_ENTRY_IMPORT].VirtualAddress;
  for (auto* library = inside<IMAGE_IMPORT_DESCRIPTOR>(module, table); library->Name != 0;
       ++library) {
    const auto* names = inside<ULONGLONG>(module, library->OriginalFirstThunk);
    for (size_t i = 0; names[i] != 0; ++i) {
      if (IMAGE_SNAP_BY_ORDINAL(names[i])) continue;
      if (name == inside<char>(module, names[i] + offsetof(IMAGE_IMPORT_BY_NAME, Name))) {
        return inside<void*>(module, library->FirstThunk) + i;
      }
    }
  }
  give_up(std::string(name) + " is not imported");
}

}  // namespace ndverbs::msmpi
