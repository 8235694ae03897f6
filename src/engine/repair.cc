#include "engine/repair.h"

#include <fmt/format.h>

#include <algorithm>

#include "engine/evictor.h"
#include "engine/holds.h"
#include "engine/requests.h"
#include "placement/diagnosis.h"
#include "placement/planner.h"

namespace slicepack::engine {
namespace {

// Nothing would bring back a pod that has no controller.
bool is_due(State& s, const Gang& gang) {
  return gang.broken_since && s.config.relocate_after && gang.roll.lead->need &&
         std::ranges::all_of(gang.roll.bound,
                             [](const PodRecord* r) { return r->pod.controller && !r->pending; }) &&
         s.due(gang.unit->id, *gang.broken_since + *s.config.relocate_after);
}

}  // namespace

std::optional<why::HomeDamaged> damage_to(const State& s, const Gang& gang) {
  const Roll& roll = gang.roll;
  std::vector<PodRecord*> placed = roll.bound;
  std::erase_if(placed, [](const PodRecord* record) {
    return record->slice.empty() && record->pod.requests.tpus() == 0;
  });
  if (placed.empty()) return std::nullopt;
  const auto is_lost = [&](const PodRecord* record) {
    const Host& host = *s.fleet.find(record->load->host);
    return !host.present || !host.node.ready ||
           std::ranges::any_of(host.links, [&](Host::Link link) {
             return !link.healthy && link.slice == slice_of(s, *record);
           });
  };
  const auto lost = static_cast<int>(std::ranges::count_if(placed, is_lost));
  // Of a gang on several slices, the one to speak of is one that has lost a member.
  const std::string& name = (lost > 0 ? *std::ranges::find_if(placed, is_lost) : placed[0])->slice;
  const size_t elsewhere =
      std::erase_if(placed, [&](const PodRecord* r) { return r->slice != name; });
  const Slice* home = nullptr;
  for (const PodRecord* record : placed) {
    if (home == nullptr) home = slice_of(s, *record);
  }
  const int absent = static_cast<int>(roll.unbound.size()) + roll.missing;
  if (home != nullptr) {
    const bool seated = gang.berth != nullptr && !gang.berth->makeshift;
    if (lost == 0 && (home->whole() || absent == 0 || seated)) return std::nullopt;
    return why::HomeDamaged{damage_of(*home), absent + lost};
  }
  if (lost == 0 || name.empty()) return std::nullopt;
  const int hosts = elsewhere > 0 ? static_cast<int>(placed.size()) : roll.spec.size;
  return why::HomeDamaged{{name, 0, hosts}, absent + lost};
}

bool review_damage(State& s, Unit& unit) {
  bool due = false;
  if (!s.config.relocate_after) return due;
  for (Gang* gang : unit.muster.active) {
    if (!damage_to(s, *gang)) {
      gang->broken_since.reset();
    } else if (!gang->broken_since) {
      gang->broken_since = s.now;
    }
    due |= is_due(s, *gang);
  }
  return due;
}

bool relocate(State& s, Unit& unit, const Owners& passed) {
  bool waiting = false;
  for (Gang* gang : unit.muster.active) {
    const auto damage = is_due(s, *gang) ? damage_to(s, *gang) : std::nullopt;
    if (!damage) continue;
    const Request request = request_of(s, unit, {draft_like(s, *gang)});
    // A slice held for another gang of the set is not free for this one.
    Owners others = passed;
    std::erase_if(others, [&](OwnerId id) {
      return !s.holds.contains(id) || s.holds.at(id).kind == HoldKind::kRelocation;
    });
    Budget budget;
    const auto placement = plan(View(s.fleet, Horizon::kNow, &others), request, budget);
    if (!placement) {
      waiting = true;
      continue;
    }
    hold(s, unit, HoldKind::kRelocation, request, *placement);
    gang->broken_since.reset();
    evict(s, gang->roll.bound, EvictionCause::kRelocation,
          fmt::format("Evicted because slice {} has been broken for longer than relocateAfter, "
                      "and a healthy one is free",
                      damage->damage.slice));
  }
  return waiting;
}

}  // namespace slicepack::engine
