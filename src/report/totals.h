#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "engine/status.h"

// Sums that the page and the commands share, so that they agree.
namespace slicepack {

// What one team has of one accelerator, beside its settings.
struct TeamTotal {
  ChipUsage chips;  // Without a namespace.
  int64_t guaranteed = 0;
  std::optional<int64_t> limit;
};

struct ShapeTotal {
  std::string accelerator;
  std::string topology;
  int slices = 0;
  int free = 0;
  int broken = 0;
};

void add_chips(ChipUsage& total, const ChipUsage& row);

// By team and accelerator. Each guarantee and limit has a row, as does any other accelerator that a
// team uses or waits for. If the team's settings name a resource, such as google.com/tpu, that row
// counts all the resource's accelerators.
std::vector<TeamTotal> team_totals(std::span<const Team> teams, std::span<const ChipUsage> usage);

// By accelerator and topology.
std::vector<ShapeTotal> shape_totals(std::span<const SliceStatus> slices);

}  // namespace slicepack
