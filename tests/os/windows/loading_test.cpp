#include <gtest/gtest.h>

#include "core/device/driver.hpp"
#include "core/error.hpp"
#include "os/module.hpp"
#include "support/process.hpp"
#include "support/windows/replaced_import.hpp"

namespace ndverbs::os {
namespace {

std::string refusal_of(const std::string& path, const GUID& provider_id) {
  try {
    const core::Driver driver(path, provider_id);
    return "";
  } catch (const core::Error& error) {
    return error.what();
  }
}

TEST(Loading, OnlyACatalogsDriverFindsWhatItNeedsOnPath) {
  const test::ScopedVariable path("PATH", own_module_folder() + "\\on path");
  const std::string driver = packaged_library_path("needs_path");
  EXPECT_TRUE(refusal_of(driver, GUID{}).starts_with("cannot load it"));
  EXPECT_EQ(refusal_of(driver, GUID{1}), "it does not export DllGetClassObject");
}

DWORD mode_while_loading = 0;

HMODULE WINAPI load_damaged_file(const wchar_t*, HANDLE, DWORD) {
  mode_while_loading = GetThreadErrorMode();
  SetLastError(ERROR_BAD_EXE_FORMAT);
  return nullptr;
}

TEST(Loading, OpensNoDialogForADamagedFile) {
  const test::ReplacedImport load("LoadLibraryExW", load_damaged_file);
  std::string error;
  EXPECT_FALSE(Module::load("damaged.dll", error));
  EXPECT_EQ(mode_while_loading, DWORD{SEM_FAILCRITICALERRORS});
  EXPECT_EQ(GetThreadErrorMode(), 0U);
}

}  // namespace
}  // namespace ndverbs::os
