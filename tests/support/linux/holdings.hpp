// What this process holds, as /proc lists it.
#pragma once

#include <filesystem>

namespace ndverbs::test {

inline std::size_t entries_in(const char* folder) {
  return std::distance(std::filesystem::directory_iterator(folder), {});
}

inline std::size_t descriptors_open() { return entries_in("/proc/self/fd"); }
inline std::size_t threads_running() { return entries_in("/proc/self/task"); }

}  // namespace ndverbs::test
