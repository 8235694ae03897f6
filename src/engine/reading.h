#pragma once

#include <generator>
#include <variant>

// GCC gives these warnings wrongly in coroutines: for std::generator's own allocation, and for a
// lambda in a file that is compiled together with the rest of its folder.
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmismatched-new-delete"
#pragma GCC diagnostic ignored "-Wsubobject-linkage"
#endif

namespace slicepack {

// A coroutine that fills in a report on the engine in short pieces, about one pod or gang each.
// Advancing it runs the next piece. The engine may take inputs between two pieces, so a reading
// keeps only ids and copies across a co_yield. Run it to its end.
using Reading = std::generator<std::monostate>;

inline void read_whole(Reading reading) {
  for (auto piece = reading.begin(); piece != reading.end();) ++piece;
}

}  // namespace slicepack
