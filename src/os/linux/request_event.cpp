#include "os/request_event.hpp"

namespace ndverbs::os {

std::unique_ptr<RequestEvent> RequestEvent::create() { return nullptr; }

}  // namespace ndverbs::os
