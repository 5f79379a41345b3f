// mended_wine.exe PROGRAM [ARGUMENT...]: runs a program with mended_wine.dll loaded before its
// main(), and ends with its status. The program's own code and imports are left as they are.
#include <cstdio>
#include <string>

#include "os/windows/imports.hpp"

namespace {

constexpr int kCannotStart = 127;

std::wstring library_path() {
  std::wstring path(MAX_PATH, L'\0');
  path.resize(GetModuleFileNameW(nullptr, path.data(), MAX_PATH));
  return path.substr(0, path.rfind(L'.')) + L".dll";
}

// A new thread runs the calls that were queued for it before it enters the program.
bool load_first(const PROCESS_INFORMATION& child, const std::wstring& library) {
  const std::size_t size = (library.size() + 1) * sizeof(wchar_t);
  void* const path = VirtualAllocEx(child.hProcess, nullptr, size, MEM_COMMIT, PAGE_READWRITE);
  auto* const load =
      ndverbs::os::export_of<void(ULONG_PTR)>(GetModuleHandleW(L"kernel32.dll"), "LoadLibraryW");
  return WriteProcessMemory(child.hProcess, path, library.c_str(), size, nullptr) != 0 &&
         QueueUserAPC(load, child.hThread, reinterpret_cast<ULONG_PTR>(path)) != 0;
}

}  // namespace

// NOLINTNEXTLINE(misc-use-internal-linkage): it is the entry point.
int wmain(int argc, wchar_t** argv) {
  std::wstring command;
  for (int i = 1; i < argc; ++i) command += L'"' + std::wstring(argv[i]) + L"\" ";
  STARTUPINFOW startup{.cb = sizeof startup};
  PROCESS_INFORMATION child{};
  if (CreateProcessW(nullptr, command.data(), nullptr, nullptr, TRUE, CREATE_SUSPENDED, nullptr,
                     nullptr, &startup, &child) == 0 ||
      !load_first(child, library_path())) {
    std::fprintf(stderr, "cannot start %ls: error %lu\n", command.c_str(), GetLastError());
    TerminateProcess(child.hProcess, kCannotStart);
    return kCannotStart;
  }
  ResumeThread(child.hThread);
  WaitForSingleObject(child.hProcess, INFINITE);
  DWORD status = kCannotStart;
  GetExitCodeProcess(child.hProcess, &status);
  // Linux keeps only the low byte, which may be zero for a crash.
  if (status > UINT8_MAX) std::fprintf(stderr, "the program ended with status %#lx\n", status);
  return status > UINT8_MAX ? 1 : static_cast<int>(status);
}
