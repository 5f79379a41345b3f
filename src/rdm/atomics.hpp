// libfabric's atomic operations, which the target's processor does.
#pragma once

#include "rdm/wire.hpp"

namespace ndverbs::rdm {

// The values are libfabric's, and so those on the wire.
enum class AtomicOp : std::uint8_t {
  kMin,
  kMax,
  kSum,
  kProduct,
  kOr,
  kAnd,
  kBitOr,
  kBitAnd,
  kXor,
  kBitXor,
  kRead,
  kWrite,
  kSwapIfEqual,
  kSwapIfNotEqual,
  kSwapIfLessOrEqual,
  kSwapIfLess,
  kSwapIfGreaterOrEqual,
  kSwapIfGreater,
  kMaskedSwap,
};

// The size of one element, or 0 if the three do not go together. `long double` is left out, since
// its size differs between compilers.
std::size_t atomic_element_size(Operation operation, unsigned datatype, unsigned op) noexcept;

// The most bytes of operands in one request.
constexpr std::size_t max_atomic_bytes(Operation operation) noexcept {
  return operation == Operation::kCompare ? kMaxAtomicBytes / 2 : kMaxAtomicBytes;
}

// Arrays of `count` elements at any alignment. Those that the operation does not use may be null.
struct AtomicArrays {
  std::byte* target;
  const std::byte* operands;
  const std::byte* compares;
  std::byte* old_values;
  std::size_t count;
};

// The datatype and op must be valid.
void apply_atomic(unsigned datatype, AtomicOp op, const AtomicArrays& arrays) noexcept;

}  // namespace ndverbs::rdm
