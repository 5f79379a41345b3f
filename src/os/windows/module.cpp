#include "os/module.hpp"

#include <system_error>

#include "os/windows/text.hpp"

namespace ndverbs::os {
namespace {

constexpr DWORD kLongestPath = 32768;

}  // namespace

Module Module::load(const std::string& path, std::string& error) {
  std::wstring full(kLongestPath, L'\0');
  full.resize(GetFullPathNameW(to_wide(path).c_str(), kLongestPath, full.data(), nullptr));
  Module module;
  // The DLLs that it needs are looked for beside it and in the system, never in the current folder.
  module.handle_.reset(LoadLibraryExW(
      full.c_str(), nullptr, LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR | LOAD_LIBRARY_SEARCH_DEFAULT_DIRS));
  if (!module) error = std::system_category().message(static_cast<int>(GetLastError()));
  return module;
}

Module Module::containing(const void* address) noexcept {
  HMODULE handle = nullptr;
  GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS, static_cast<const wchar_t*>(address),
                     &handle);
  Module module;
  module.handle_.reset(handle);
  return module;
}

void Module::Unload::operator()(void* handle) const noexcept {
  FreeLibrary(static_cast<HMODULE>(handle));
}

void* Module::find_address(const char* name) const noexcept {
  return reinterpret_cast<void*>(GetProcAddress(static_cast<HMODULE>(handle_.get()), name));
}

std::string own_module_path() {
  HMODULE self = nullptr;
  GetModuleHandleExW(
      GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT,
      reinterpret_cast<const wchar_t*>(&own_module_path), &self);
  std::wstring path(kLongestPath, L'\0');
  path.resize(GetModuleFileNameW(self, path.data(), kLongestPath));
  return to_utf8(path);
}

std::string own_module_folder() {
  const std::string path = own_module_path();
  return path.substr(0, path.rfind('\\'));
}

std::string packaged_library_path(std::string_view name) {
  return own_module_folder().append("\\").append(name).append(".dll");
}

}  // namespace ndverbs::os
