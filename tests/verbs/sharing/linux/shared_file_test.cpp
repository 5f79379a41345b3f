#include "os/shared_file.hpp"

#include <gtest/gtest.h>

#include <filesystem>
#include <optional>

#include "os/random.hpp"

namespace ndverbs::os {
namespace {

namespace fs = std::filesystem;

// Empty if there is none.
fs::path shared_file_named(const std::string& name) {
  for (const fs::path& path : fs::directory_iterator("/dev/shm")) {
    if (path.filename().string().starts_with(name + "-")) return path;
  }
  return {};
}

TEST(SharedFile, IsRefusedIfOthersCouldChangeItAndGoesWithItsLastUser) {
  const std::string name = "ndverbs-test-" + std::to_string(RandomNumbers()());
  std::optional<SharedFile> first(std::in_place, name, 1);
  const fs::path path = shared_file_named(name);
  EXPECT_NO_THROW(SharedFile(name, 1));
  fs::permissions(path, fs::perms::others_write, fs::perm_options::add);
  EXPECT_THROW(SharedFile(name, 1), std::system_error);
  first.reset();
  EXPECT_EQ(shared_file_named(name), fs::path());
}

}  // namespace
}  // namespace ndverbs::os
