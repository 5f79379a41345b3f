#include "os/module.hpp"

namespace ndverbs::os {

void pin_own_module() noexcept {
  Module::containing(reinterpret_cast<const void*>(&pin_own_module)).pin();
}

}  // namespace ndverbs::os
