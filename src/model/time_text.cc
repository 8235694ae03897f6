#include "model/time_text.h"

#include <fmt/chrono.h>

namespace slicepack {

std::string format_timestamp(Time time) {
  return fmt::format("{:%FT%T}Z", std::chrono::floor<std::chrono::seconds>(time));
}

}  // namespace slicepack
