#include <array>

#include "engine/status.h"

// Weak, so that the engine's own definitions replace these.
namespace slicepack {

[[gnu::weak]] std::string_view name_of(SliceState state) {
  return std::array{"free", "reserved", "used", "broken"}.at(static_cast<size_t>(state));
}

[[gnu::weak]] std::string_view name_of(ChipState state) {
  return std::array{"free", "reserved", "used", "stranded"}.at(static_cast<size_t>(state));
}

[[gnu::weak]] std::string_view name_of(GangState state) {
  return std::array{"waiting",  "infeasible", "incomplete", "backing_off",
                    "reserved", "running",    "degraded"}
      .at(static_cast<size_t>(state));
}

}  // namespace slicepack
