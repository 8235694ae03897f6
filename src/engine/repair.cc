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
  const PodRecord* anchor = nullptr;
  const Slice* home = nullptr;
  int lost = 0;
  for (const PodRecord* record : roll.bound) {
    if (record->slice.empty() && record->pod.requests.tpus() == 0) continue;
    anchor = record;
    if (home == nullptr) home = slice_of(s, *record);
    const Host& host = *s.fleet.find(record->load->host);
    const bool healthy = std::ranges::all_of(
        host.links, [&](Host::Link link) { return link.slice != home || link.healthy; });
    lost += host.present && host.node.ready && healthy ? 0 : 1;
  }
  if (anchor == nullptr) return std::nullopt;
  const int absent = static_cast<int>(roll.unbound.size()) + roll.missing;
  if (home != nullptr) {
    const bool seated = gang.berth != nullptr && !gang.berth->makeshift;
    if (lost == 0 && (home->whole() || absent == 0 || seated)) return std::nullopt;
    return why::HomeDamaged{damage_of(*home), absent + lost};
  }
  if (lost == 0 || anchor->slice.empty()) return std::nullopt;
  return why::HomeDamaged{{anchor->slice, 0, roll.spec.size}, absent + lost};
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
