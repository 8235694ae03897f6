#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "model/time.h"

namespace slicepack {

// Counts by accelerator label (tpu-v6e-slice) or by resource (nvidia.com/gpu). Only the names of
// resources have a '/'.
using Chips = std::map<std::string, int64_t, std::less<>>;

// The team of the namespaces that no team lists.
inline constexpr std::string_view kDefaultTeam = "default";

struct Team {
  std::string name;
  std::vector<std::string> namespaces;  // Each may have one '*', which stands for any text.
  Chips guaranteed;
  Chips limit;
  double weight = 1;
  std::optional<Duration> max_runtime;

  [[nodiscard]] bool lists(std::string_view ns) const;
};

// Null if there are no teams.
const Team* find_team(std::span<const Team> teams, std::string_view ns);

// Whether some name matches both of these entries of Team::namespaces.
bool patterns_overlap(std::string_view a, std::string_view b);

}  // namespace slicepack
