#pragma once

#include "os/futex.hpp"

namespace ndverbs::soft {

// The engines are handed times of this clock and never read it.
using os::Clock;
using os::kNever;
using Time = Clock::time_point;
using Duration = Clock::duration;

}  // namespace ndverbs::soft
