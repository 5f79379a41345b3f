#include "os/thread.hpp"

namespace ndverbs::os {

std::thread start_background_thread(std::function<void()> body) {
  return std::thread(std::move(body));
}

}  // namespace ndverbs::os
