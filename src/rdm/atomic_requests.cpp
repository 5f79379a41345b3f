// The parts of Connection for atomics. The target does each request while it makes progress, and
// answers it.
#include <cerrno>

#include "base/byte_order.hpp"
#include "rdm/connection.hpp"

namespace ndverbs::rdm {
namespace {

// Linux's EACCES, which rxm gives for a bad key, range or right.
constexpr std::int32_t kAccessDenied = -13;

}  // namespace

bool Connection::post_atomic(Request& request) {
  if (!can_post(true)) return false;
  const std::size_t operands = request.buffers.size();
  const std::size_t size = sizeof(RemoteBuffers) + operands + request.compares.size();
  request.id = ++last_id_;
  const std::span<std::byte> body = start_packet({.type = PacketType::kAtomic,
                                                  .id = request.id,
                                                  .operation = request.operation,
                                                  .size = size,
                                                  .tag = request.tag},
                                                 size);
  std::memcpy(body.data(), &request.remote.buffers, sizeof(RemoteBuffers));
  request.buffers.read(0, body.subspan(sizeof(RemoteBuffers)));
  request.compares.read(0, body.subspan(sizeof(RemoteBuffers) + operands));
  await_answer(request);
  return true;
}

bool Connection::post_confirmation(Request& request) {
  if (!can_post(true)) return false;
  constexpr std::uint8_t kUint8 = 1;
  constexpr AtomicTag kNoTargets{kUint8, static_cast<std::uint8_t>(AtomicOp::kSum)};
  request.id = ++last_id_;
  std::ranges::fill(start_packet({.type = PacketType::kAtomic,
                                  .id = request.id,
                                  .operation = Operation::kAtomic,
                                  .size = sizeof(RemoteBuffers),
                                  .tag = std::bit_cast<std::uint64_t>(kNoTargets)},
                                 sizeof(RemoteBuffers)),
                    std::byte{});
  await_answer(request);
  return true;
}

const char* Connection::handle_atomic(const Header& header, Bytes body) {
  const auto tag = std::bit_cast<AtomicTag>(header.tag);
  const auto op = static_cast<AtomicOp>(tag.op);
  auto all_targets = decode<RemoteBuffers>(body);
  if (!all_targets || tag.target_count > kMaxBuffers) return "a malformed atomic request";
  const std::span targets = std::span(*all_targets).first(tag.target_count);
  // An operation that we lack, such as one on `long double`, is refused but is no fault.
  const std::size_t element = atomic_element_size(header.operation, tag.datatype, tag.op);
  std::size_t size = 0;
  for (RemoteBuffer& target : targets) {
    target.size = std::min<std::uint64_t>(target.size, kEagerLimit) * element;
    size += target.size;
  }
  const bool compares = header.operation == Operation::kCompare;
  const bool fetches = header.operation != Operation::kAtomic;
  const bool has_operands = op != AtomicOp::kRead;
  const Bytes values = body.subspan(sizeof(RemoteBuffers));
  if (size > kMaxAtomicBytes || (has_operands && values.size() < (compares ? 2 : 1) * size))
    return "an atomic request that is shorter than its targets";

  RequestPtr reply = engine_.make_request(header.operation, nullptr);
  reply->reply.resize(kAtomicReplyPrefix + (fetches ? size : 0));
  const auto apply = [&] {
    std::size_t at = 0;
    for (const RemoteBuffer& target : targets) {
      apply_atomic(tag.datatype, op,
                   {reinterpret_cast<std::byte*>(target.address),
                    has_operands ? values.data() + at : nullptr,
                    compares ? values.data() + size + at : nullptr,
                    fetches ? reply->reply.data() + kAtomicReplyPrefix + at : nullptr,
                    target.size / element});
      at += target.size;
    }
  };
  if (element != 0 &&
      engine_.host_.with_targets(targets, {fetches, has_operands}, std::cref(apply))) {
    base::store_big(&reply->reply[4], static_cast<std::uint32_t>(fetches ? size : 0));
  } else {
    reply->reply.resize(kAtomicReplyPrefix);
    base::store_big(reply->reply.data(), static_cast<std::uint32_t>(kAccessDenied));
  }
  reply->is_internal = true;
  reply->step = Step::kAtomicReply;
  reply->id = header.id;
  reply->tag = header.tag;
  // A peer that grants no credits could otherwise make replies pile up without limit.
  engine_.charge(*peer_, sizeof(Request) + reply->reply.size());
  replies_.push_back(reply.release()->node);
  return nullptr;
}

const char* Connection::handle_atomic_reply(Request& request, Bytes body) noexcept {
  if (body.size() < kAtomicReplyPrefix) return "a malformed atomic reply";
  if (request.step == Step::kConfirm) return nullptr;  // Any answer shows that the Write arrived.
  const auto status = static_cast<std::int32_t>(base::load_big<std::uint32_t>(body.data()));
  if (status != 0) {
    // Other numbers mean different things on Linux and Windows.
    request.failure = {status == kAccessDenied ? EACCES : EIO};
    return nullptr;
  }
  const Bytes values = body.subspan(kAtomicReplyPrefix);
  if (base::load_big<std::uint32_t>(&body[4]) != request.results.size() ||
      values.size() < request.results.size()) {
    return "an atomic reply of the wrong length";
  }
  request.results.write(0, values);
  return nullptr;
}

}  // namespace ndverbs::rdm
