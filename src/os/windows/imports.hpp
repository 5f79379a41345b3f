// Looking into what a module imports: to find the program's C runtime, and to redirect a call.
#pragma once

#include <span>
#include <string_view>

#include "os/platform.hpp"

namespace ndverbs::os {

// Null if there is no such library or export.
template <class Type>
Type* export_of(HMODULE module, const char* name) noexcept {
  if (module == nullptr) return nullptr;
  return reinterpret_cast<Type*>(reinterpret_cast<void (*)()>(GetProcAddress(module, name)));
}

template <class Type>
Type* inside_module(HMODULE module, ULONGLONG offset) noexcept {
  return reinterpret_cast<Type*>(reinterpret_cast<char*>(module) + offset);
}

inline std::span<const IMAGE_IMPORT_DESCRIPTOR> imported_libraries(HMODULE module) noexcept {
  if (module == nullptr) return {};
  const auto* headers =
      inside_module<IMAGE_NT_HEADERS>(module, inside_module<IMAGE_DOS_HEADER>(module, 0)->e_lfanew);
  const DWORD table =
      headers->OptionalHeader.DataDirectory[IMAGE_DIRECTORY_ENTRY_IMPORT].VirtualAddress;
  const auto* first = inside_module<IMAGE_IMPORT_DESCRIPTOR>(module, table);
  std::size_t count = 0;
  while (table != 0 && first[count].Name != 0) ++count;
  return {first, count};
}

// The first pointer that `find` gives for a library in the .exe's import table, or null.
template <class Pointer>
Pointer first_among_program_imports(Pointer (*find)(HMODULE)) {
  HMODULE program = GetModuleHandleW(nullptr);
  for (const IMAGE_IMPORT_DESCRIPTOR& library : imported_libraries(program)) {
    if (Pointer found = find(GetModuleHandleA(inside_module<char>(program, library.Name)))) {
      return found;
    }
  }
  return nullptr;
}

// Where `module` keeps the address of the function that it imports as `name`; null if nowhere.
inline void** find_import(HMODULE module, std::string_view name) noexcept {
  for (const IMAGE_IMPORT_DESCRIPTOR& library : imported_libraries(module)) {
    if (library.OriginalFirstThunk == 0) continue;
    const auto* names = inside_module<ULONGLONG>(module, library.OriginalFirstThunk);
    for (std::size_t index = 0; names[index] != 0; ++index) {
      if (IMAGE_SNAP_BY_ORDINAL(names[index])) continue;
      if (name ==
          inside_module<char>(module, names[index] + offsetof(IMAGE_IMPORT_BY_NAME, Name))) {
        return inside_module<void*>(module, library.FirstThunk) + index;
      }
    }
  }
  return nullptr;
}

// Makes `module` call `replacement`, and sets `before` to what it called. False if it cannot.
template <class Function>
bool redirect_import(HMODULE module, std::string_view name, Function* replacement,
                     Function*& before) noexcept {
  void** const slot = find_import(module, name);
  MEMORY_BASIC_INFORMATION page{};
  if (slot == nullptr || VirtualQuery(static_cast<void*>(slot), &page, sizeof page) == 0)
    return false;
  // Some linkers put the table on a page with code, which another thread may be running.
  constexpr DWORD kExecutable = PAGE_EXECUTE_READ | PAGE_EXECUTE_READWRITE | PAGE_EXECUTE_WRITECOPY;
  DWORD rights = (page.Protect & kExecutable) != 0 ? PAGE_EXECUTE_READWRITE : PAGE_READWRITE;
  if (VirtualProtect(static_cast<void*>(slot), sizeof *slot, rights, &rights) == 0) return false;
  before = reinterpret_cast<Function*>(*slot);
  InterlockedExchangePointer(slot, reinterpret_cast<void*>(replacement));
  VirtualProtect(static_cast<void*>(slot), sizeof *slot, rights, &rights);
  return true;
}

}  // namespace ndverbs::os
