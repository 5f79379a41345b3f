// Looking into the libraries that the program imports, to find its C runtime.
#pragma once

#include "os/platform.hpp"

namespace ndverbs::os {

// Null if there is no such library or export.
template <class Type>
Type* export_of(HMODULE module, const char* name) noexcept {
  if (module == nullptr) return nullptr;
  return reinterpret_cast<Type*>(reinterpret_cast<void (*)()>(GetProcAddress(module, name)));
}

// The first pointer that `find` gives for a library in the .exe's import table, or null.
template <class Pointer>
Pointer first_among_program_imports(Pointer (*find)(HMODULE)) {
  const auto* image = reinterpret_cast<const char*>(GetModuleHandleW(nullptr));
  const auto* headers = reinterpret_cast<const IMAGE_NT_HEADERS*>(
      image + reinterpret_cast<const IMAGE_DOS_HEADER*>(image)->e_lfanew);
  const DWORD table =
      headers->OptionalHeader.DataDirectory[IMAGE_DIRECTORY_ENTRY_IMPORT].VirtualAddress;
  for (const auto* entry = reinterpret_cast<const IMAGE_IMPORT_DESCRIPTOR*>(image + table);
       table != 0 && entry->Name != 0; ++entry) {
    if (Pointer found = find(GetModuleHandleA(image + entry->Name))) return found;
  }
  return nullptr;
}

}  // namespace ndverbs::os
