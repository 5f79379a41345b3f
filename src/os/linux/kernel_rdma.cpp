#include "os/kernel_rdma.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <cstdio>
#include <memory>
#include <string_view>

namespace ndverbs::os {
namespace {

bool is_rnic(int folder, const char* device) noexcept {
  std::array<char, PATH_MAX> path;
  std::snprintf(path.data(), path.size(), "%s/node_type", device);
  const int file = openat(folder, path.data(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return false;
  std::array<char, 32> text{};
  const bool has_text = read(file, text.data(), text.size() - 1) > 0;
  close(file);
  return has_text && std::string_view(text.data()).starts_with("4: RNIC");
}

}  // namespace

bool kernel_has_iwarp_device() noexcept {
  const auto close_folder = [](DIR* folder) { closedir(folder); };
  const std::unique_ptr<DIR, decltype(close_folder)> devices(opendir("/sys/class/infiniband"));
  if (!devices) return false;
  // NOLINTNEXTLINE(concurrency-mt-unsafe): no other thread has this stream.
  while (const dirent* const device = readdir(devices.get())) {
    if (is_rnic(dirfd(devices.get()), device->d_name)) return true;
  }
  return false;
}

}  // namespace ndverbs::os
