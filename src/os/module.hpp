// Shared libraries loaded at run time. Paths are UTF-8.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "os/platform.hpp"

// The return address of the function that uses this macro.
#ifdef _MSC_VER
#include <intrin.h>
#define NDVERBS_RETURN_ADDRESS() _ReturnAddress()
#else
#define NDVERBS_RETURN_ADDRESS() __builtin_return_address(0)
#endif

namespace ndverbs::os {

// What separates the paths in a list such as PATH.
inline constexpr char kPathListSeparator = kWindows ? ';' : ':';

class Module {
 public:
  Module() = default;

  // Where Windows looks for the DLLs that a library needs.
  enum class Search {
    kSafeFolders,  // Beside it, beside the program and in the system.
    kThenUsual,    // If those fail, search as LoadLibrary does, which includes PATH.
  };

  // Loads exactly the file at `path`; no folder is searched for it. On failure the result is
  // empty and `error` has the reason.
  static Module load(const std::string& path, std::string& error,
                     Search search = Search::kSafeFolders);

  // The loaded library that holds `address`. May be empty for the program itself.
  static Module containing(const void* address) noexcept;

  explicit operator bool() const noexcept { return handle_ != nullptr; }

  // Null if there is no such export.
  template <class Function>
  Function* find(const char* name) const noexcept {
    return reinterpret_cast<Function*>(find_address(name));
  }

  // Leaves the library loaded until the process ends.
  void pin() noexcept { [[maybe_unused]] const void* pinned = handle_.release(); }

 private:
  struct Unload {
    void operator()(void* handle) const noexcept;
  };

  void* find_address(const char* name) const noexcept;

  std::unique_ptr<void, Unload> handle_;
};

// Keeps the library that this code is linked into loaded. Our threads run for as long as the
// program leaves an object open, even while it exits.
void pin_own_module() noexcept;

// The full path of the library or program that this code is linked into, and its folder.
std::string own_module_path();
std::string own_module_folder();

// Where our library `name` lies in the package that this code is part of: for "softnd",
// bin/softnd.dll on Windows and lib/libsoftnd.so on Linux.
std::string packaged_library_path(std::string_view name);

}  // namespace ndverbs::os
