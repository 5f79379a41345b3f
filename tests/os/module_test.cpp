#include "os/module.hpp"

#include <gtest/gtest.h>

namespace ndverbs::os {
namespace {

TEST(Module, KnowsItsOwnFullPath) {
  EXPECT_TRUE(own_module_folder().ends_with("bin")) << own_module_folder();
  EXPECT_TRUE(own_module_path().substr(own_module_folder().size() + 1).starts_with("unit_test"));
}

TEST(Module, BareNameIsNotSearchedFor) {
  std::string error;
  EXPECT_FALSE(Module::load(kWindows ? "winmm.dll" : "libm.so.6", error));
  EXPECT_NE(error, "");
}

}  // namespace
}  // namespace ndverbs::os
