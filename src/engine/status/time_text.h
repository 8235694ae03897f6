#pragma once

#include <fmt/chrono.h>

#include <string>

#include "model/time.h"

namespace slicepack::engine {

// In RFC 3339, to the second.
inline std::string time_text(Time time) {
  return fmt::format("{:%FT%TZ}", std::chrono::floor<std::chrono::seconds>(time));
}

}  // namespace slicepack::engine
