#pragma once

#include <chrono>

namespace slicepack {

using Duration = std::chrono::milliseconds;

// Wall-clock time, comparable with objects' creation timestamps. The pure layers never read a
// clock: callers pass a time that does not run backwards.
using Time = std::chrono::sys_time<Duration>;

}  // namespace slicepack
