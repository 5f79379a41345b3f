// The parts of Engine for FI_MULTI_RECV. Each message takes a part of the buffer, which is then a
// receive of its own. Parts can finish in any order, and the last releases the buffer.
#include "rdm/engine.hpp"

namespace ndverbs::rdm {

void Engine::post_multi_receive(RequestPtr request) {
  Matcher& matcher = matcher_of(request->operation);
  matcher.add(*request);
  Request& buffer = *request.release();
  for (bool has_room = true; has_room;) {
    Message* message = matcher.message_for(buffer);
    Request* part = message != nullptr ? take_part(buffer, message->size) : nullptr;
    if (part == nullptr) return;
    has_room = buffer.node.is_linked();  // The last part's completion destroys the buffer.
    matcher.remove(*message);
    deliver(*part, *message);
  }
}

// Returns null, having released the buffer, if the message is better kept whole for the next one.
Request* Engine::take_part(Request& buffer, std::size_t size) {
  const std::size_t room = buffer.buffers.size() - buffer.offset;
  if (size > room && buffer.offset != 0) {
    release(buffer);
    return nullptr;
  }
  Request& part = *make_request(buffer.operation, buffer.context).release();
  part.is_receive = true;
  part.is_reported = buffer.is_reported;
  part.multi_receive = &buffer;
  part.start = buffer.start + buffer.offset;
  part.buffers.add(part.start, std::min(size, room));
  buffer.offset += part.buffers.size();
  ++buffer.unfinished_parts;
  if (room - part.buffers.size() < std::max<std::size_t>(limits_.min_multi_receive, 1))
    release(buffer);
  return &part;
}

// With no part left to carry the news, the buffer has a completion of its own.
void Engine::release(Request& buffer, Failure failure) noexcept {
  matcher_of(buffer.operation).remove(buffer);
  buffer.releases_buffer = true;
  buffer.failure = failure;
  if (buffer.unfinished_parts == 0) finish(buffer);
}

void Engine::finish_part(Request& part) noexcept {
  Request& buffer = *part.multi_receive;
  const bool is_last = --buffer.unfinished_parts == 0 && buffer.releases_buffer;
  // A cancelled buffer's own error entry comes last, and so is the one that releases it.
  part.releases_buffer = is_last && !buffer.failure;
  host_.complete(part);
  if (!is_last) return;
  buffer.is_internal = part.releases_buffer;
  finish(buffer);
}

}  // namespace ndverbs::rdm
