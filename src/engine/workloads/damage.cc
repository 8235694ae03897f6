#include "engine/workloads/damage.h"

#include <fmt/format.h>

#include <algorithm>

#include <ranges>
#include "placement/shortage/slices.h"

namespace slicepack::engine {

namespace {

std::optional<Duration> relocate_after(const Config& config, const Terms& terms) {
  if (terms.relocate_after == Duration::max()) return std::nullopt;
  if (terms.relocate_after) return terms.relocate_after;
  return terms.by_kueue && !config.sets_relocate_after ? std::nullopt : config.relocate_after;
}

bool is_lost(const Fleet& fleet, const PodRecord& member) {
  const Host& host = *fleet.find(member.node());
  return host.is_lost() || std::ranges::any_of(host.links, [&](Host::Link link) {
           return link.health == Health::kFailed && link.slice == slice_of(fleet, member);
         });
}

bool blocks_its_successor(const Fleet& fleet, const PodRecord& record) {
  const Host* host = fleet.find(record.node());
  return record.pod.controller && record.pod.controller->kind == "StatefulSet" && host != nullptr &&
         host->present && !host->node.ready;
}

// Whether a member has no room, and other room for the gang would mend that. Other room would not
// help a pod that is refused, nor a pod that need not sit in the gang's slice.
bool is_stranded(const Facts& facts, const Gang& gang) {
  const GangSummary& summary = gang.summary;
  const Reservations& reservations = facts.ledger.reservations;
  const Reservation* reservation = reservations.of(gang.id);
  const auto is_refused = [](const PodRecord* member) {
    return member->vetting().rejected || !member->vetting().refused_hosts.empty();
  };
  if (!summary.lacks_members() || summary.evicting || summary.disagreement ||
      summary.backing == Backing::kTooFew || (reservation != nullptr && !reservation->partial) ||
      std::ranges::any_of(summary.unbound, is_refused))
    return false;
  const bool has_slice = gang.started() && !facts.ledger.exclusives.of(gang.id).empty();
  const auto lacks_place = [&](const PodRecord* member) {
    return reservations.slot_of(*member) == nullptr &&
           !(has_slice && sits_outside(*member, summary.spec));
  };
  const auto is_vacant = [](const Slot& slot) { return slot.load && slot.pod == nullptr; };
  return std::ranges::any_of(summary.unbound, lacks_place) ||
         summary.missing >
             (reservation != nullptr ? std::ranges::count_if(reservation->slots, is_vacant) : 0);
}

}  // namespace

const PodRecord* find_lost_member(const Fleet& fleet, const Gang& gang) {
  const auto found = std::ranges::find_if(
      gang.summary.bound, [&fleet](const PodRecord* member) { return is_lost(fleet, *member); });
  return found == gang.summary.bound.end() ? nullptr : *found;
}

bool may_not_return(const Fleet& fleet, const Gang& gang) {
  return std::ranges::any_of(gang.summary.bound, [&fleet](const PodRecord* member) {
    return blocks_its_successor(fleet, *member);
  });
}

bool awaits_lost_pod(const Facts& facts, const GangGroup& group) {
  return !group.summary.started && group.lacks_pods() &&
         std::ranges::any_of(facts.cache.leaving(group.ns), [&](const PodRecord* old) {
           return blocks_its_successor(facts.fleet(), *old) && old->membership &&
                  old->membership->workload_id ==
                      group.summary.active.front()->summary.lead->membership->workload_id;
         });
}

bool has_lost_member(const Fleet& fleet, const GangGroup& group) {
  return std::ranges::any_of(group.summary.active, [&fleet](const Gang* gang) {
    return find_lost_member(fleet, *gang) != nullptr;
  });
}

// Anyone can create a pod that has a nodeName and poses as a member of a large gang. So the gang's
// owner must ask for its pods, or a member must be an anchor.
bool may_relocate(const Facts& facts, const Gang& gang) {
  return relocate_after(facts.config(), gang.summary.terms) && gang.summary.spec.size > 0 &&
         can_be_replaced(gang) &&
         (gang.summary.backing == Backing::kEnough || is_anchored(facts.fleet(), gang));
}

std::optional<why::HomeDamaged> damage_to(const Facts& facts, const Gang& gang) {
  const Fleet& fleet = facts.fleet();
  const GangSummary& summary = gang.summary;
  Pods placed = summary.bound;
  std::erase_if(placed, [](const PodRecord* record) {
    return record->slice.empty() && record->pod.requests.tpus() == 0;
  });
  if (placed.empty()) return std::nullopt;
  const auto is_gone = [&fleet](const PodRecord* record) { return is_lost(fleet, *record); };
  const auto lost = static_cast<int>(std::ranges::count_if(placed, is_gone));
  // For a gang on several slices, report a slice that has lost a member.
  const std::string& name = (lost > 0 ? *std::ranges::find_if(placed, is_gone) : placed[0])->slice;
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
    return why::HomeDamaged{shortage::damage_of(*home), absent + lost, "",
                            may_relocate(facts, gang)};
  }
  if (lost == 0 || name.empty()) return std::nullopt;
  const int hosts = elsewhere > 0 ? static_cast<int>(placed.size()) : summary.spec.size;
  return why::HomeDamaged{{name, 0, hosts}, absent + lost, "", may_relocate(facts, gang)};
}

void Damage::review(Workload& workload) {
  const GangGroup& group = *workload.group;
  std::map<state::Key, Time>& broken_since = workload.history.broken_since;
  const auto before = std::exchange(broken_since, {});
  const auto stopped_since = std::exchange(workload.history.stopped_since, std::nullopt);
  forget(group.id);
  if (!group.summary.started || workload.has_spare_workers) return;

  bool lacks_whole_gang = group.summary.gangs_missing > facts_.ledger.reservations.spare(group.id);
  for (const Gang* gang : group.summary.active) {
    if (!gang->started()) {
      lacks_whole_gang |= is_stranded(facts_, *gang);
    } else if (find_lost_member(facts_.fleet(), *gang) != nullptr || is_stranded(facts_, *gang)) {
      const state::Key key = key_of(gang->key);
      broken_since[key] = before.contains(key) ? before.at(key) : facts_.now();
    }
  }
  // A stopped gang whose last pod has gone is still stopped.
  if (lacks_whole_gang)
    broken_since[workload.key] =
        before.empty() ? facts_.now() : std::ranges::min(before | std::views::values);

  if (broken_since.empty() || workload.elastic.is_covered) return;
  const Time since = std::max(stopped_since.value_or(facts_.now()),
                              std::ranges::min(broken_since | std::views::values));
  workload.history.stopped_since = since;
  const auto after = relocate_after(facts_.config(), group.summary.terms);
  if (after && facts_.due(group, since + *after)) stopped_.insert(group.id);
}

std::vector<const Gang*> Damage::due_for_relocation(const Workload& workload) const {
  std::vector<const Gang*> due;
  const auto& broken_since = workload.history.broken_since;
  if (broken_since.empty()) return due;
  for (const Gang* gang : workload.group->summary.active) {
    const auto since = broken_since.find(key_of(gang->key));
    const auto after = relocate_after(facts_.config(), gang->summary.terms);
    // due() goes first so that its alarm is set: a confirmed binding can make a gang movable
    // without a review.
    if (since != broken_since.end() && after &&
        facts_.due(*workload.group, since->second + *after) && may_relocate(facts_, *gang))
      due.push_back(gang);
  }
  return due;
}

const Host* Damage::failing_host_of(const Workload& workload, const Gang& gang) const {
  const Reservation* reservation = facts_.ledger.reservations.of(gang.id);
  if (reservation == nullptr) return nullptr;
  const state::Key key = key_of(workload.run->workload);
  for (const Slot& slot : reservation->slots) {
    const Host* host = slot.load ? facts_.fleet().find(slot.host) : nullptr;
    if (host != nullptr && hosts_.is_failing_on(*host, key)) return host;
  }
  return nullptr;
}

// Waits for kLeavingTogether, as a workload that restarts whole leaves the host without eviction.
std::vector<const Gang*> Damage::on_failing_hosts(const Workload& workload) const {
  std::vector<const Gang*> failing;
  const Run& run = *workload.run;
  if (hosts_.empty() || !run.losses) return failing;
  for (const Gang* gang : workload.group->summary.active) {
    if (gang->started() && failing_host_of(workload, *gang) != nullptr &&
        may_relocate(facts_, *gang) &&
        facts_.due(*workload.group, run.losses->first_at + kLeavingTogether))
      failing.push_back(gang);
  }
  return failing;
}

}  // namespace slicepack::engine
