// ibv_qp_ex and ibv_cq_ex begin as the plain structures do, and programs cast between the two.
#pragma once

#include <cstddef>

namespace ndverbs::verbs {

// The room for the further fields. A class lists it as the base that follows `Plain`.
template <class Plain, class Extended>
struct ExtendedTail {
  static_assert(offsetof(Extended, comp_mask) == sizeof(Plain));

  alignas(Extended) std::byte bytes[sizeof(Extended) - sizeof(Plain)]{};
};

}  // namespace ndverbs::verbs
