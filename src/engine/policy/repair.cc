#include "engine/policy/repair.h"

#include <fmt/format.h>

#include <algorithm>

#include "placement/planner.h"
#include "placement/shortage/slices.h"

namespace slicepack::engine {

std::optional<why::HomeDamaged> Repair::damage_to(const Gang& gang) const {
  const Fleet& fleet = rooms_.fleet();
  const GangSummary& summary = gang.summary;
  Pods placed = summary.bound;
  std::erase_if(placed, [](const PodRecord* record) {
    return record->slice.empty() && record->pod.requests.tpus() == 0;
  });
  if (placed.empty()) return std::nullopt;
  const auto is_lost = [&](const PodRecord* record) {
    const Host& host = *fleet.find(record->node());
    return !host.present || !host.node.ready ||
           std::ranges::any_of(host.links, [&](Host::Link link) {
             return !link.healthy && link.slice == slice_of(fleet, *record);
           });
  };
  const auto lost = static_cast<int>(std::ranges::count_if(placed, is_lost));
  // Of a gang on several slices, the one to speak of is one that has lost a member.
  const std::string& name = (lost > 0 ? *std::ranges::find_if(placed, is_lost) : placed[0])->slice;
  const size_t elsewhere =
      std::erase_if(placed, [&](const PodRecord* r) { return r->slice != name; });
  const Slice* home = nullptr;
  for (const PodRecord* record : placed) {
    if (home == nullptr) home = slice_of(fleet, *record);
  }
  const int absent = static_cast<int>(summary.unbound.size()) + summary.missing;
  if (home != nullptr) {
    const Reservation* reservation = rooms_.ledger.reservations.of(gang.id);
    const bool has_room = reservation != nullptr && !reservation->provisional;
    if (lost == 0 && (home->whole() || absent == 0 || has_room)) return std::nullopt;
    return why::HomeDamaged{shortage::damage_of(*home), absent + lost};
  }
  if (lost == 0 || name.empty()) return std::nullopt;
  const int hosts = elsewhere > 0 ? static_cast<int>(placed.size()) : summary.spec.size;
  return why::HomeDamaged{{name, 0, hosts}, absent + lost};
}

std::optional<Duration> Repair::patience_with(const Gang& gang) const {
  const auto& own = gang.summary.terms.relocate_after;
  if (own == Duration::max()) return std::nullopt;
  return own ? own : rooms_.config().relocate_after;
}

bool Repair::is_due(const Gang& gang) const {
  const auto after = patience_with(gang);
  return broken_since_.contains(gang.id) && after && can_be_replaced(gang) &&
         rooms_.due(*gang.group, broken_since_.get(gang.id) + *after);
}

bool Repair::review(const GangGroup& group) {
  bool due = false;
  for (const Gang* gang : group.summary.active) {
    if (!patience_with(*gang) || !damage_to(*gang)) {
      forget(gang->id);
    } else if (!broken_since_.contains(gang->id)) {
      broken_since_[gang->id] = rooms_.now();
    }
    due |= is_due(*gang);
  }
  return due;
}

void Repair::review_stopped(const GangGroup& group) {
  for (const Gang* gang : group.gangs) {
    if (!gang->started()) forget(gang->id);
    if (!rooms_.context.active()) drop_dry_run_hold(gang->id);
  }
}

void Repair::forget(GangId gang) {
  broken_since_.erase(gang);
  drop_dry_run_hold(gang);
}

void Repair::drop_dry_run_hold(GangId gang) {
  if (const HoldId* hold = during_dry_run_.find(gang)) holds_.drop(*hold);
  during_dry_run_.erase(gang);
}

bool Repair::relocate(const GangGroup& group, const Owners& passed) {
  bool waiting = false;
  DryRuns& dry_runs = rooms_.commit.dry_runs;
  for (const Gang* gang : group.summary.active) {
    if (during_dry_run_.contains(gang->id) && dry_runs.is_awaited_by(group.id)) {
      waiting = true;
      continue;
    }
    drop_dry_run_hold(gang->id);
    const auto damage = is_due(*gang) ? damage_to(*gang) : std::nullopt;
    if (!damage) continue;
    Request request = drafts_.request(group, {draft_successor(rooms_.cache, *gang)});
    if (auto narrower = teams_.within_limit(group, request)) request = std::move(*narrower);
    // A slice held for another gang of the set is not free for this one.
    Owners others;
    for (const auto& [id, hold] : holds_.all()) {
      if (passed.contains(id) && !outlives_group(hold.kind)) others.insert(id);
    }
    Budget budget = rooms_.fleet().budget();
    auto placement = plan(View(rooms_.fleet(), Horizon::kNow, &others), request, budget);
    if (placement && teams_.over_limit(group, request, *placement))
      placement = std::unexpected(Miss::kNoFit);
    const Pods pods = remaining_pods(*gang);
    if (!placement || !dry_runs.vouch_for(pods, group.id)) {
      if (placement && dry_runs.is_awaited_by(group.id)) {
        during_dry_run_[gang->id] = holds_.take_tentatively(group, request, *placement);
      }
      waiting = true;
      continue;
    }
    restarts_.await_relocated(group, gang->summary.bound,
                              holds_.take(group, HoldKind::kRelocation, request, *placement));
    forget(gang->id);
    rooms_.commit.evictor.evict(
        pods, EvictionCause::kRelocation,
        fmt::format("Evicted because slice {} has been broken for longer than relocateAfter, "
                    "and a healthy one is free",
                    damage->damage.slice));
  }
  return waiting;
}

}  // namespace slicepack::engine
