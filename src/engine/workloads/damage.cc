#include "engine/workloads/damage.h"

#include <fmt/format.h>

#include <algorithm>

#include "placement/shortage/slices.h"

namespace slicepack::engine {

namespace {

std::optional<Duration> relocate_after(const Facts& facts, const Gang& gang) {
  const auto& own = gang.summary.terms.relocate_after;
  if (own == Duration::max()) return std::nullopt;
  return own ? own : facts.config().relocate_after;
}

}  // namespace

std::optional<why::HomeDamaged> damage_to(const Facts& facts, const Gang& gang) {
  const Fleet& fleet = facts.fleet();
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
    const Reservation* reservation = facts.ledger.reservations.of(gang.id);
    const bool has_room = reservation != nullptr && !reservation->provisional;
    if (lost == 0 && (home->whole() || absent == 0 || has_room)) return std::nullopt;
    return why::HomeDamaged{shortage::damage_of(*home), absent + lost};
  }
  if (lost == 0 || name.empty()) return std::nullopt;
  const int hosts = elsewhere > 0 ? static_cast<int>(placed.size()) : summary.spec.size;
  return why::HomeDamaged{{name, 0, hosts}, absent + lost};
}

void review_damage(const Facts& facts, Workload& workload) {
  const auto before = std::exchange(workload.history.broken_since, {});
  for (const Gang* gang : workload.group->summary.active) {
    if (!gang->started() || !relocate_after(facts, *gang) || !damage_to(facts, *gang)) continue;
    const state::Key key = key_of(gang->key);
    workload.history.broken_since[key] = before.contains(key) ? before.at(key) : facts.now();
  }
}

std::vector<const Gang*> due_for_relocation(const Facts& facts, const Workload& workload) {
  std::vector<const Gang*> due;
  const auto& broken_since = workload.history.broken_since;
  if (broken_since.empty()) return due;
  for (const Gang* gang : workload.group->summary.active) {
    const auto since = broken_since.find(key_of(gang->key));
    const auto after = relocate_after(facts, *gang);
    if (since != broken_since.end() && after && facts.due(*workload.group, since->second + *after))
      due.push_back(gang);
  }
  return due;
}

}  // namespace slicepack::engine
