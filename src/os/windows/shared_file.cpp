#include "os/shared_file.hpp"

#include <system_error>

#include "os/completion_port.hpp"
#include "os/environment.hpp"
#include "os/windows/error_text.hpp"
#include "os/windows/text.hpp"

namespace ndverbs::os {
namespace {

DWORD low_half(std::uint64_t number) { return static_cast<DWORD>(number); }
DWORD high_half(std::uint64_t number) { return static_cast<DWORD>(number >> 32U); }

OVERLAPPED start_of(SharedFile::Range range) {
  OVERLAPPED start{};
  start.Offset = low_half(range.offset);
  start.OffsetHigh = high_half(range.offset);
  return start;
}

}  // namespace

struct SharedFile::State {
  bool lock(DWORD flags, Range range) const noexcept {
    OVERLAPPED start = start_of(range);
    return LockFileEx(file.get(), flags, 0, low_half(range.length), high_half(range.length),
                      &start) != 0;
  }

  void unlock(Range range) const noexcept {
    OVERLAPPED start = start_of(range);
    UnlockFileEx(file.get(), 0, low_half(range.length), high_half(range.length), &start);
  }

  FileHandle file;
};

// The profile's access list keeps other users out. A file there also serves all of the user's
// logon sessions, which named memory does only with a privilege.
SharedFile::SharedFile(const std::string& name, std::size_t size)
    : state_(std::make_unique<State>()) {
  const auto folder = environment_variable("LOCALAPPDATA");
  if (!folder) throw std::system_error(ERROR_ENVVAR_NOT_FOUND, windows_category(), "LOCALAPPDATA");
  const std::string path = *folder + "\\" + name;
  const auto check = [&](bool succeeded) {
    if (succeeded) return;
    throw std::system_error(static_cast<int>(GetLastError()), windows_category(), path);
  };
  HANDLE file = CreateFileW(to_wide(path).c_str(), GENERIC_READ | GENERIC_WRITE,
                            FILE_SHARE_READ | FILE_SHARE_WRITE, nullptr, OPEN_ALWAYS,
                            FILE_ATTRIBUTE_TEMPORARY, nullptr);
  check(file != INVALID_HANDLE_VALUE);
  state_->file.reset(file);
  const FileHandle mapping(
      CreateFileMappingW(file, nullptr, PAGE_READWRITE, high_half(size), low_half(size), nullptr));
  check(mapping != nullptr);
  data_ = MapViewOfFile(mapping.get(), FILE_MAP_WRITE, 0, 0, size);
  check(data_ != nullptr);
}

SharedFile::~SharedFile() { UnmapViewOfFile(data_); }

bool SharedFile::try_lock(Range range) noexcept {
  return state_->lock(LOCKFILE_EXCLUSIVE_LOCK | LOCKFILE_FAIL_IMMEDIATELY, range);
}

bool SharedFile::lock(Range range) noexcept { return state_->lock(LOCKFILE_EXCLUSIVE_LOCK, range); }

void SharedFile::unlock(Range range) noexcept { state_->unlock(range); }

bool SharedFile::is_locked(Range range) const noexcept {
  if (!state_->lock(LOCKFILE_FAIL_IMMEDIATELY, range))
    return GetLastError() == ERROR_LOCK_VIOLATION;
  state_->unlock(range);
  return false;
}

}  // namespace ndverbs::os
