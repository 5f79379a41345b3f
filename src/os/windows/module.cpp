#include "os/module.hpp"

#include "os/windows/error_text.hpp"
#include "os/windows/text.hpp"

namespace ndverbs::os {
namespace {

constexpr DWORD kLongestPath = 32768;

// Windows would tell of a damaged DLL in a dialog, and wait for someone to close it.
class NoErrorDialogs {
 public:
  NoErrorDialogs() noexcept { SetThreadErrorMode(before_ | SEM_FAILCRITICALERRORS, nullptr); }
  NoErrorDialogs(const NoErrorDialogs&) = delete;
  NoErrorDialogs& operator=(const NoErrorDialogs&) = delete;
  ~NoErrorDialogs() { SetThreadErrorMode(before_, nullptr); }

 private:
  DWORD before_ = GetThreadErrorMode();
};

}  // namespace

Module Module::load(const std::string& path, std::string& error, Search search) {
  std::wstring full(kLongestPath, L'\0');
  full.resize(GetFullPathNameW(to_wide(path).c_str(), kLongestPath, full.data(), nullptr));
  Module module;
  const NoErrorDialogs quiet;
  module.handle_.reset(LoadLibraryExW(
      full.c_str(), nullptr, LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR | LOAD_LIBRARY_SEARCH_DEFAULT_DIRS));
  if (!module && search == Search::kThenUsual && GetLastError() == ERROR_MOD_NOT_FOUND) {
    module.handle_.reset(LoadLibraryExW(full.c_str(), nullptr, LOAD_WITH_ALTERED_SEARCH_PATH));
  }
  if (!module) error = error_text(GetLastError());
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
