#pragma once

#include <cstddef>
#include <functional>

namespace ndverbs::null {

// The context of a Send of this length points to a Hook, which ndnull calls inside that Send. So a
// test can act while the layers above hold their locks.
inline constexpr std::size_t kHookLength = 777;
using Hook = std::function<void()>;

}  // namespace ndverbs::null
