// Memory and locks that one user's processes share. The system releases the locks of a process that
// ends, however it ends.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

namespace ndverbs::os {

class SharedFile {
 public:
  // Locks are only names: they lie beyond the file's contents, and below 2^62.
  struct Range {
    std::uint64_t offset = 0;
    std::uint64_t length = 1;
  };

  // Opens or creates the file of this user and network stack. A new one is all zeros. Throws
  // std::system_error if that fails, or if another user could change the file.
  SharedFile(const std::string& name, std::size_t size);
  SharedFile(const SharedFile&) = delete;
  SharedFile& operator=(const SharedFile&) = delete;
  ~SharedFile();

  void* data() const noexcept { return data_; }

  // The next four must not be given a range that overlaps one of ours, except to unlock just that.
  bool try_lock(Range range) noexcept;
  // Waits. On Windows is_locked() takes the lock for a moment, so use this for ranges that others
  // test but never keep.
  bool lock(Range range) noexcept;
  void unlock(Range range) noexcept;
  bool is_locked(Range range) const noexcept;

 private:
  struct State;

  std::unique_ptr<State> state_;
  void* data_ = nullptr;
};

}  // namespace ndverbs::os
