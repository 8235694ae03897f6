#pragma once

#include <stdexcept>

namespace slicepack::engine {

// For the modules' check_invariants. `rule` says what should be true.
inline void invariant(bool holds, const char* rule) {
  if (!holds) throw std::logic_error(rule);
}

}  // namespace slicepack::engine
