#include "os/module.hpp"

namespace ndverbs::os {

void pin_own_module() {
  std::string error;
  Module::load(own_module_path(), error).pin();
}

}  // namespace ndverbs::os
