#pragma once

#include <type_traits>
#include <utility>

namespace slicepack {

// Sets the variable, and returns whether its value has changed.
template <typename T>
bool set_if_new(T& variable, std::type_identity_t<T> value) {
  const T old = std::exchange(variable, std::move(value));
  return old != variable;
}

}  // namespace slicepack
