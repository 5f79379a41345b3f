#include "os/wait_descriptor.hpp"

#include <thread>

#include "os/socket.hpp"

namespace ndverbs::os {

// Moving the token can fail for lack of a system buffer. Giving up would leave the program asleep.
void WaitDescriptor::change(bool raised) noexcept {
  while (!(raised ? put_token() : take_token())) {
    if (last_socket_error() != SocketError::kNoResources) return;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  raised_ = raised;
}

}  // namespace ndverbs::os
