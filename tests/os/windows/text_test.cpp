// Text that is not English, whatever the code pages are.
#include <gtest/gtest.h>

#include "base/log.hpp"
#include "os/address.hpp"
#include "os/module.hpp"
#include "support/log.hpp"
#include "support/windows/replaced_import.hpp"

namespace ndverbs::os {
namespace {

constexpr const char* kUtf8 = "\u0421\u0435\u0442\u044c";
constexpr std::wstring_view kWide = L"\u0421\u0435\u0442\u044c";

std::wstring text_taken;

BOOL WINAPI is_console(HANDLE, DWORD*) { return TRUE; }

BOOL WINAPI take_console_text(HANDLE, const void* text, DWORD length, DWORD*, void*) {
  text_taken.assign(static_cast<const wchar_t*>(text), length);
  return TRUE;
}

DWORD WINAPI translated_message(DWORD, const void*, DWORD, DWORD, wchar_t* text, DWORD size,
                                va_list*) {
  return (std::wstring(kWide) + L". ").copy(text, size);
}

int WSAAPI know_no_host(const wchar_t* node, const wchar_t*, const ADDRINFOW*, ADDRINFOW**) {
  text_taken = node;
  return WSAHOST_NOT_FOUND;
}

TEST(Text, ReachesAConsoleAsUtf16AndAFileAsUtf8) {
  EXPECT_TRUE(test::Log([] { base::warn("{}", kUtf8); }).has_line({kUtf8}));
  const test::ReplacedImport mode("GetConsoleMode", is_console);
  const test::ReplacedImport write("WriteConsoleW", take_console_text);
  base::warn("{}", kUtf8);
  EXPECT_EQ(text_taken, L"ndverbs: warn: " + std::wstring(kWide) + L"\n");
}

TEST(Text, OfErrorsAndHostNamesIsUtf8) {
  const test::ReplacedImport message("FormatMessageW", translated_message);
  const test::ReplacedImport look_up("GetAddrInfoW", know_no_host);
  std::string error;
  resolve({.node = kUtf8, .numeric = true}, error);
  EXPECT_EQ(text_taken, kWide);
  EXPECT_EQ(std::exchange(error, ""), kUtf8);
  Module::load("absent.dll", error);
  EXPECT_EQ(error, kUtf8);

  resolve({.node = "r\xe9seau", .numeric = true}, error);
  EXPECT_EQ(text_taken, L"r\u00e9seau") << "an argument in Wine's ANSI code page";
}

}  // namespace
}  // namespace ndverbs::os
