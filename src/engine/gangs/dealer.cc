#include "engine/gangs/dealer.h"

#include <fmt/format.h>

#include <algorithm>
#include <climits>
#include <ranges>
#include <tuple>
#include <utility>

namespace slicepack::engine {
namespace {

std::string gang_key(const std::string& workload_id, int part) {
  return part == 0 ? workload_id : fmt::format("{}#{}", workload_id, part);
}

// Whether the pod could as well be in another of its workload's gangs.
bool is_dealt(const PodRecord* record) {
  return !record->bound() && !record->membership->part && !record->membership->companion;
}

// Looks at the members, as summaries are out of date during a deal.
bool has_bound_member(const Gang& gang) {
  return std::ranges::any_of(gang.members, &PodRecord::bound);
}

bool has_vacancy(const Gang& gang) { return gang.counted < gang.members.back()->membership->size; }

// Orders gangs without a bound member: first a gang with succeeded pods, then the lowest part.
std::pair<bool, int> precedence(const Gang& gang) { return {gang.succeeded.empty(), gang.part}; }

std::vector<const Gang*> gangs_with_fewer_than(int size, const Roster::GangsByKey& siblings) {
  std::vector<const Gang*> gangs;
  for (const auto& [key, gang] : siblings) {
    if (gang.counted < size) gangs.push_back(&gang);
  }
  return gangs;
}

// Whether a gang keeps pods that a started gang lacks, only because it has room of its own.
bool withholds_pods(const Roster::GangsByKey& siblings, const auto& has_room) {
  const auto gangs = siblings | std::views::values;
  const auto lacks_pods = [](const Gang& gang) {
    return !gang.members.empty() && has_vacancy(gang) && has_bound_member(gang);
  };
  const auto is_reserved = [&](const Gang& gang) {
    return !gang.members.empty() && !gang.members.back()->membership->part &&
           !has_bound_member(gang) && has_room(gang);
  };
  return std::ranges::any_of(gangs, lacks_pods) && std::ranges::any_of(gangs, is_reserved);
}

}  // namespace

// Prefers a gang that is pinned to the pod's slice, then a started gang, then goes by precedence.
const Gang* Dealer::vacancy_for(const std::vector<const Gang*>& gangs, const PodRecord& record,
                                const Gang* other_than) const {
  const Membership& membership = *record.membership;
  const Gang* best = nullptr;
  std::tuple<Pins::Match, bool, std::pair<bool, int>> best_rank;
  for (const Gang* each : gangs) {
    const Gang& gang = *each;
    const bool open = membership.companion ? !gang.members.empty() : gang.counted < membership.size;
    // A pod gains nothing by leaving its gang for an empty one.
    const bool worthwhile = other_than == nullptr || (&gang != other_than && gang.counted > 0);
    if (!open || !worthwhile) continue;
    const Pins::Match match = pins_.match(record, gang);
    if (match == Pins::Match::kConflict) continue;
    const std::tuple rank(match, !has_bound_member(gang), precedence(gang));
    if (best == nullptr || rank < best_rank) {
      best = &gang;
      best_rank = rank;
    }
  }
  return best;
}

void Dealer::enrol(const PodRecord& record, const std::string& assigned, bool changed) {
  const Membership* membership = record.membership.get();
  // A pod that exits cleanly when it is deleted has not done its work.
  const bool succeeded =
      record.pod.phase == PodPhase::kSucceeded && record.bound() && !record.pod.terminating;
  if (membership == nullptr || !(succeeded || (record.live() && !record.pod.gated))) {
    withdraw(record);
    return;
  }
  const Gang* gang = roster_.gang_of(record);
  std::string key = assigned;
  if (key.empty() && gang != nullptr &&
      (record.bound() || (!membership->part && gang->workload_id == membership->workload_id))) {
    key = gang->key;
  }
  if (key.empty() && membership->part) key = gang_key(membership->workload_id, *membership->part);
  if (gang != nullptr && gang->key == key && !changed) return;
  const bool changes_gang = gang == nullptr || gang->key != key;
  withdraw(record);
  if (!key.empty()) pins_.add(record);
  if (key.empty()) {
    undealt_[record.id] = &record;
  } else {
    const Gang& named = roster_.gang_named(record, key);
    const bool starts_it = changes_gang && record.bound() && !has_bound_member(named);
    join(record, named);
    if (starts_it) withdraw_pinned(named);
  }
}

// Another leader has given this gang's number to pods that may be pinned elsewhere, so the gang's
// unbound pinned pods are dealt again.
void Dealer::withdraw_pinned(const Gang& gang) {
  for (const PodRecord* record : Pods(gang.members)) {
    if (!is_dealt(record) || !pins_.is_pinned(*record)) continue;
    withdraw(*record);
    undealt_[record->id] = record;
  }
}

void Dealer::withdraw(const PodRecord& record) {
  undealt_.erase(record.id);
  pins_.erase(record);
  if (const Gang* gang = roster_.leave(record)) deal_again(*gang);
}

void Dealer::deal_again(const Gang& gang) {
  by_workload_.insert(qualified_id(gang.ns, gang.workload_id));
}

void Dealer::reconsider(const Gang& gang) {
  if (!unsorted_.empty() && unsorted_.contains(qualified_id(gang.ns, gang.workload_id)))
    deal_again(gang);
}

// A bound pod stays in its gang for good, so if the gang overflows, a pod that was only dealt into
// it makes way.
void Dealer::join(const PodRecord& record, const Gang& gang) {
  roster_.join(record, gang);
  if (!record.bound() || gang.counted <= record.membership->size) return;
  const auto youngest = std::ranges::find_last_if(gang.members, [&](const PodRecord* other) {
    return is_dealt(other) && gang.counted > other->membership->size;
  });
  if (youngest.empty()) return;
  const PodRecord& extra = *youngest.front();
  withdraw(extra);
  undealt_[extra.id] = &extra;
}

void Dealer::move(const PodRecord& record, const Gang& gang) {
  deal_again(*roster_.leave(record));
  join(record, gang);
}

bool Dealer::deal_one(const PodRecord& record, Openings& openings, bool only_to_started) {
  const Membership& membership = *record.membership;
  const auto& siblings = roster_.gangs_of(qualified_id(record.pod.ref.ns, membership.workload_id));
  // A companion may join a full gang.
  const int size = membership.companion ? INT_MAX : membership.size;
  if (std::exchange(openings.size, size) != size)
    openings.gangs = gangs_with_fewer_than(size, siblings);
  pins_.add(record);
  const Gang* gang = vacancy_for(openings.gangs, record, nullptr);
  if (only_to_started && (gang == nullptr || !has_bound_member(*gang))) {
    pins_.erase(record);
    return false;
  }
  if (gang == nullptr) {
    int& unused = openings.unused_part;
    while (siblings.contains(gang_key(membership.workload_id, unused))) ++unused;
    gang = &roster_.gang_named(record,
                               gang_key(membership.workload_id, membership.companion ? 0 : unused));
    openings.gangs.push_back(gang);
  }
  join(record, *gang);
  if (gang->counted >= size) std::erase(openings.gangs, gang);
  deal_again(*gang);
  return true;
}

void Dealer::deal(const GangTest& has_room) {
  for (const PodRecord* record : pins_.refresh()) {
    withdraw(*record);
    undealt_[record->id] = record;
  }
  Pods pods;
  for (const auto& [id, record] : std::exchange(undealt_, {})) pods.push_back(record);
  // A pod that the last leader has nominated was about to fill a vacancy, so it goes early.
  std::ranges::sort(pods, {}, [](const PodRecord* r) {
    return std::tuple(!r->bound(), r->pod.nominated_node.empty(), age(r));
  });
  std::map<std::string, Openings> openings;
  const auto deal_to = [&](const PodRecord* record, bool only_to_started) {
    return deal_one(*record,
                    openings[qualified_id(record->pod.ref.ns, record->membership->workload_id)],
                    only_to_started);
  };
  const auto rest = std::ranges::find_if(
      pods, [](const PodRecord* r) { return !r->bound() && r->pod.nominated_node.empty(); });
  std::for_each(pods.begin(), rest, [&](const PodRecord* record) { deal_to(record, false); });
  // Started gangs get the youngest pods, as in close_gaps, so the gangs that wait keep their age.
  Pods waiting;
  for (const PodRecord* record : std::ranges::subrange(rest, pods.end()) | std::views::reverse) {
    if (record->membership->companion || !deal_to(record, true)) waiting.push_back(record);
  }
  for (const PodRecord* record : waiting | std::views::reverse) deal_to(record, false);
  for (const std::string& key : std::exchange(by_workload_, {})) {
    close_gaps(roster_.gangs_of(key), has_room);
    if (sort_by_age(roster_.gangs_of(key), has_room) &&
        !withholds_pods(roster_.gangs_of(key), has_room)) {
      unsorted_.erase(key);
    } else {
      unsorted_.insert(key);
    }
    exchange_rejected(roster_.gangs_of(key));
  }
  by_workload_.clear();
}

// Two incomplete gangs of one workload could wait for each other's pods for ever, so pods move
// between them. A started gang also takes pods from a complete gang that has no room, or that
// cannot start because the watch has yet to show some of the workload's pods. Pods only move toward
// started gangs and gangs that have precedence, so the loop ends.
void Dealer::close_gaps(const Roster::GangsByKey& siblings, const GangTest& has_room) {
  const auto rank = [](const Gang* gang) {
    return std::pair(has_vacancy(*gang), precedence(*gang));
  };
  for (bool moved = true; moved;) {
    std::vector<const Gang*> donors;
    bool any_vacancy = false;
    for (const auto& [key, gang] : siblings) {
      if (gang.members.empty()) {
        any_vacancy = true;
        continue;
      }
      any_vacancy |= has_vacancy(gang);
      const Membership& membership = *gang.members.back()->membership;
      const bool can_start = !has_vacancy(gang) && has_room(gang) && gang.relatives->unseen.empty();
      if (!membership.part && !membership.companion && !can_start && !has_bound_member(gang)) {
        donors.push_back(&gang);
      }
    }
    if (!any_vacancy) return;
    std::ranges::sort(donors, std::greater(), rank);
    moved = false;
    const std::vector<const Gang*> receivers = gangs_with_fewer_than(INT_MAX, siblings);
    // If one donor's pods are not pinned and still cannot move, neither can the next donor's.
    for (const Gang* donor : donors) {
      moved = give_up_pod(receivers, *donor);
      if (moved || !pins_.is_pinned(*donor->members.back())) break;
    }
  }
}

bool Dealer::give_up_pod(const std::vector<const Gang*>& receivers, const Gang& donor) {
  // Pods that only calls have shown go last, and in the order in which the watch will show them. So
  // the gang that stays in doubt is the one with the pod that may have replaced another.
  Pods givers = donor.members;
  const auto unseen = std::ranges::stable_partition(givers, [](const PodRecord* record) {
    return !record->pending || record->pending->confirmed;
  });
  std::reverse(givers.begin(), unseen.begin());
  for (const PodRecord* record : givers) {
    const Gang* receiver = is_dealt(record) ? vacancy_for(receivers, *record, &donor) : nullptr;
    if (receiver != nullptr && ((precedence(*receiver) < precedence(donor) && has_vacancy(donor)) ||
                                has_bound_member(*receiver))) {
      move(*record, *receiver);
      return true;
    }
    if (!pins_.is_pinned(*record)) break;
  }
  return false;
}

// Deals the pods of waiting gangs by age, in whatever order the pods came and went, so that a new
// process forms the same gangs. Returns false if a gang with room keeps pods out of that order.
bool Dealer::sort_by_age(const Roster::GangsByKey& siblings, const GangTest& has_room) {
  if (siblings.size() < 2 || !siblings.begin()->second.relatives->unseen.empty()) return true;
  std::vector<const Gang*> gangs;
  for (const auto& [key, gang] : siblings) {
    if (!gang.members.empty() && is_dealt(gang.members.front())) gangs.push_back(&gang);
  }
  std::ranges::sort(gangs, {}, [](const Gang* gang) {
    return std::pair(has_vacancy(*gang), age(gang->members.front()));
  });
  const auto overlap = [](const Gang* first, const Gang* next) {
    return age(next->members.front()) < age(first->members.back());
  };
  if (std::ranges::adjacent_find(gangs, overlap) == gangs.end()) return true;

  const int size = gangs.front()->members.front()->membership->size;
  const auto is_free = [&](const PodRecord* record) {
    return is_dealt(record) && !pins_.is_pinned(*record) && record->membership->size == size;
  };
  std::erase_if(gangs,
                [&](const Gang* gang) { return !std::ranges::all_of(gang->members, is_free); });
  const bool is_whole =
      std::erase_if(gangs, [&](const Gang* gang) { return has_room(*gang); }) == 0;
  Pods pods;
  std::vector<const Gang*> places;
  for (const Gang* gang : gangs) {
    pods.append_range(gang->members);
    places.resize(pods.size(), gang);
  }
  std::ranges::sort(pods, {}, age);
  for (const auto [record, gang] : std::views::zip(pods, places)) {
    if (roster_.gang_of(*record) != gang) move(*record, *gang);
  }
  return is_whole;
}

// A pod that kube-scheduler rejects outright would keep a started gang incomplete, so it swaps
// places with a pod from a gang that has not started.
void Dealer::exchange_rejected(const Roster::GangsByKey& siblings) {
  if (siblings.size() == 1) return;
  Pods rejected;
  Pods spare;
  for (const auto& [key, gang] : siblings) {
    if (gang.members.empty() || gang.members.back()->membership->part) continue;
    const bool started = has_bound_member(gang);
    for (const PodRecord* record : gang.members) {
      if (!is_dealt(record) || pins_.is_pinned(*record) || record->vetting().rejected != started)
        continue;
      (started ? rejected : spare).push_back(record);
    }
  }
  for (const auto [out, in] : std::views::zip(rejected, spare | std::views::reverse)) {
    const Gang& started = *roster_.gang_of(*out);
    const Gang& waiting = *roster_.gang_of(*in);
    withdraw(*out);
    withdraw(*in);
    join(*in, started);
    join(*out, waiting);
  }
}

}  // namespace slicepack::engine
