#include "rdm/atomics.hpp"

#include <algorithm>
#include <complex>
#include <concepts>

namespace ndverbs::rdm {
namespace {

using enum AtomicOp;

// Calls `visit` with a zero of the datatype, unless there is no such type.
template <class Visit>
void with_datatype(unsigned datatype, Visit visit) noexcept {
  switch (datatype) {
    case 0: return visit(std::int8_t{});
    case 1: return visit(std::uint8_t{});
    case 2: return visit(std::int16_t{});
    case 3: return visit(std::uint16_t{});
    case 4: return visit(std::int32_t{});
    case 5: return visit(std::uint32_t{});
    case 6: return visit(std::int64_t{});
    case 7: return visit(std::uint64_t{});
    case 8: return visit(float{});
    case 9: return visit(double{});
    case 10: return visit(std::complex<float>{});
    case 11: return visit(std::complex<double>{});
    default: return;
  }
}

// The target's new value, or nothing if the type has no such operation.
template <class T>
std::optional<T> result_of(AtomicOp op, T old, T operand, T compare) noexcept {
  const auto swapped_if = [&](bool condition) { return condition ? operand : old; };
  const auto truth = [](bool value) { return value ? T{1} : T{}; };
  if constexpr (std::integral<T>) {
    // Signed integers wrap too, so the arithmetic is unsigned.
    const auto bits = [](T value) -> std::uint64_t { return std::make_unsigned_t<T>(value); };
    switch (op) {
      case kSum: return static_cast<T>(bits(old) + bits(operand));
      case kProduct: return static_cast<T>(bits(old) * bits(operand));
      case kBitOr: return static_cast<T>(old | operand);
      case kBitAnd: return static_cast<T>(old & operand);
      case kBitXor: return static_cast<T>(old ^ operand);
      case kMaskedSwap: return static_cast<T>((operand & compare) | (old & ~compare));
      default: break;
    }
  } else {
    if (op == kSum) return old + operand;
    if (op == kProduct) return old * operand;
  }
  if constexpr (std::totally_ordered<T>) {
    switch (op) {
      case kMin: return swapped_if(operand < old);
      case kMax: return swapped_if(operand > old);
      case kSwapIfLessOrEqual: return swapped_if(compare <= old);
      case kSwapIfLess: return swapped_if(compare < old);
      case kSwapIfGreaterOrEqual: return swapped_if(compare >= old);
      case kSwapIfGreater: return swapped_if(compare > old);
      default: break;
    }
  }
  switch (op) {
    case kOr: return truth(old != T{} || operand != T{});
    case kAnd: return truth(old != T{} && operand != T{});
    case kXor: return truth((old != T{}) != (operand != T{}));
    case kRead: return old;
    case kWrite: return operand;
    case kSwapIfEqual: return swapped_if(compare == old);
    case kSwapIfNotEqual: return swapped_if(compare != old);
    default: return std::nullopt;
  }
}

bool belongs_to(Operation operation, AtomicOp op) noexcept {
  switch (operation) {
    case Operation::kAtomic: return op < kSwapIfEqual && op != kRead;
    case Operation::kFetch: return op < kSwapIfEqual;
    case Operation::kCompare: return op >= kSwapIfEqual;
    default: return false;
  }
}

}  // namespace

std::size_t atomic_element_size(Operation operation, unsigned datatype, unsigned op) noexcept {
  if (op > static_cast<unsigned>(kMaskedSwap) || !belongs_to(operation, static_cast<AtomicOp>(op)))
    return 0;
  std::size_t size = 0;
  with_datatype(datatype, [&](auto zero) {
    if (result_of(static_cast<AtomicOp>(op), zero, zero, zero)) size = sizeof zero;
  });
  return size;
}

void apply_atomic(unsigned datatype, AtomicOp op, const AtomicArrays& arrays) noexcept {
  with_datatype(datatype, [&]<class T>(T zero) {
    for (std::size_t at = 0; at < arrays.count * sizeof(T); at += sizeof(T)) {
      const auto element = [&](const std::byte* array) {
        T value = zero;
        if (array != nullptr) std::memcpy(&value, array + at, sizeof value);
        return value;
      };
      const T old = element(arrays.target);
      const T next =
          result_of(op, old, element(arrays.operands), element(arrays.compares)).value_or(old);
      if (arrays.old_values != nullptr) std::memcpy(arrays.old_values + at, &old, sizeof old);
      // Writing an unchanged value back could undo a store that the program made meanwhile.
      if (!std::ranges::equal(bytes_of(next), bytes_of(old)))
        std::memcpy(arrays.target + at, &next, sizeof next);
    }
  });
}

}  // namespace ndverbs::rdm
