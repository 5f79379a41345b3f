#pragma once

#include <functional>
#include <thread>

namespace ndverbs::os {

// A thread of a library's own. It takes none of the program's signals.
std::thread start_background_thread(std::function<void()> body);

}  // namespace ndverbs::os
