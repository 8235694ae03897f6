#include "report/totals.h"

#include <map>
#include <ranges>
#include <utility>

namespace slicepack {

void add_chips(ChipUsage& total, const ChipUsage& row) {
  for (const auto column : {&ChipUsage::used, &ChipUsage::reserved, &ChipUsage::waiting,
                            &ChipUsage::borrowed, &ChipUsage::booked, &ChipUsage::queued})
    total.*column += row.*column;
}

std::vector<TeamTotal> team_totals(std::span<const Team> teams, std::span<const ChipUsage> usage) {
  std::map<std::pair<std::string, std::string>, TeamTotal> totals;
  const auto total_of = [&totals](const std::string& team, const std::string& name) -> TeamTotal& {
    const TeamTotal empty{.chips = {.team = team, .accelerator = name}};
    return totals.try_emplace({team, name}, empty).first->second;
  };
  for (const Team& team : teams) {
    for (const auto& [name, chips] : team.guaranteed) total_of(team.name, name).guaranteed = chips;
    for (const auto& [name, chips] : team.limit) total_of(team.name, name).limit = chips;
  }
  // So far `totals` has only the rows that the teams' settings name.
  for (const ChipUsage& row : usage) {
    const auto whole = totals.find({row.team, row.resource});
    if (whole != totals.end() && row.accelerator != row.resource)
      add_chips(whole->second.chips, row);
  }
  for (const ChipUsage& row : usage) {
    if (!row.team.empty()) add_chips(total_of(row.team, row.accelerator).chips, row);
  }
  return {std::from_range, totals | std::views::values};
}

std::vector<ShapeTotal> shape_totals(std::span<const SliceStatus> slices) {
  std::map<std::pair<std::string_view, std::string_view>, ShapeTotal> totals;
  for (const SliceStatus& slice : slices) {
    ShapeTotal& total =
        totals.try_emplace({slice.accelerator, slice.topology}, slice.accelerator, slice.topology)
            .first->second;
    ++total.slices;
    total.free += slice.state == SliceState::kFree ? 1 : 0;
    total.broken += slice.state == SliceState::kBroken ? 1 : 0;
  }
  return {std::from_range, totals | std::views::values};
}

}  // namespace slicepack
