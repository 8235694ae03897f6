#include "engine/roster.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "engine/cluster.h"
#include "engine/refusals.h"
#include "engine/reservations.h"
#include "model/text.h"

namespace slicepack::engine {
namespace {

using Family = std::map<std::string, Gang>;

std::string gang_id(const std::string& family, int part) {
  return part == 0 ? family : fmt::format("{}#{}", family, part);
}

std::string family_key(const std::string& ns, const std::string& family) {
  return ns + "/" + family;
}

std::pair<Time, OwnerId> age(const PodRecord* record) { return {record->pod.created, record->id}; }

std::string unit_key(const Gang& gang, const Membership& membership) {
  return membership.set ? fmt::format("set {}/{}", gang.ns, membership.set->key)
                        : fmt::format("gang {}/{}", gang.ns, gang.id);
}

void attach(State& s, Gang& gang, const Membership& membership) {
  Unit*& unit = s.units_by_key[unit_key(gang, membership)];
  if (unit == nullptr) {
    const OwnerId id = s.new_id();
    unit = &s.units[id];
    unit->id = id;
    unit->key = unit_key(gang, membership);
    unit->ns = gang.ns;
    unit->name = membership.set ? membership.set->name : gang.name;
    unit->is_set = membership.set.has_value();
  }
  unit->gangs.push_back(&gang);
  gang.unit = unit;
  touch(s, gang);
}

void detach(State& s, Gang& gang) {
  if (gang.berth != nullptr) release_berth(s, *gang.unit, *gang.berth);
  drop_claims(s, gang);
  std::erase(gang.unit->gangs, &gang);
  std::erase(gang.unit->muster.active, &gang);
}

Gang& gang_named(State& s, const PodRecord& record, const std::string& id) {
  const size_t mark = id.find('#');
  const std::string family = id.substr(0, mark);
  const auto [at, added] = s.families[family_key(record.pod.ref.ns, family)].try_emplace(id);
  Gang& gang = at->second;
  if (!added) return gang;
  gang.ns = record.pod.ref.ns;
  gang.id = id;
  gang.family = family;
  gang.name = record.membership->name + id.substr(family.size());
  if (mark != std::string::npos) {
    gang.part = static_cast<int>(parse_integer(std::string_view(id).substr(mark + 1)).value_or(0));
  }
  attach(s, gang, *record.membership);
  return gang;
}

void recount(Gang& gang) {
  const auto counts = [](const PodRecord* record) { return !record->membership->companion; };
  gang.counted = static_cast<int>(std::ranges::count_if(gang.members, counts) +
                                  std::ranges::count_if(gang.succeeded, counts));
}

// Whether the pod could as well be in another gang of its family.
bool is_dealt(const PodRecord* record) {
  return !record->bound() && !record->membership->part && !record->membership->companion;
}

// A pod that is bound has its gang for good, so one that was only dealt into it makes way.
void make_way(State& s, Gang& gang) {
  const auto dealt = [&](const PodRecord* record) {
    return is_dealt(record) && gang.counted > record->membership->size;
  };
  const auto youngest = std::ranges::find_last_if(gang.members, dealt);
  if (youngest.empty()) return;
  PodRecord& record = *youngest.front();
  withdraw(s, record);
  s.undealt.insert(record.id);
}

void join(State& s, PodRecord& record, Gang& gang) {
  auto& list = record.live() ? gang.members : gang.succeeded;
  list.insert(std::ranges::upper_bound(list, age(&record), {}, age), &record);
  record.gang = &gang;
  gang.counted += record.membership->companion ? 0 : 1;
  gang.moved |= record.bound();
  gang.unit->changed = true;
  touch(s, gang);
  charge(s, record);
  if (record.bound() && gang.counted > record.membership->size) make_way(s, gang);
}

bool is_started(const Gang& gang) { return std::ranges::any_of(gang.members, &PodRecord::bound); }

// A started gang before any other, then the lowest part.
Gang* vacancy_for(Family& family, const Membership& membership, const Gang* other_than) {
  Gang* best = nullptr;
  const auto rank = [](const Gang* gang) { return std::pair(!is_started(*gang), gang->part); };
  for (auto& [id, gang] : family) {
    const bool open = membership.companion ? !gang.members.empty() : gang.counted < membership.size;
    // A pod gains nothing by leaving its gang for an empty one.
    const bool worthwhile = other_than == nullptr || (&gang != other_than && gang.counted > 0);
    if (open && worthwhile && (best == nullptr || rank(&gang) < rank(best))) best = &gang;
  }
  return best;
}

// Two incomplete gangs of one family could wait for each other's pods for ever. A started gang
// also takes from a complete one that has no room.
void close_gaps(State& s, Family& family) {
  while (true) {
    Gang* donor = nullptr;
    const auto lacks = [](const Gang& gang) {
      return gang.counted < gang.members.back()->membership->size;
    };
    const auto rank = [&](const Gang& gang) { return std::pair(lacks(gang), gang.part); };
    for (auto& [id, gang] : family) {
      if (gang.members.empty()) continue;
      const Membership& membership = *gang.members.back()->membership;
      if (!membership.part && !membership.companion && (lacks(gang) || gang.berth == nullptr) &&
          !is_started(gang) && (donor == nullptr || rank(gang) > rank(*donor))) {
        donor = &gang;
      }
    }
    if (donor == nullptr) return;
    PodRecord& record = *donor->members.back();
    Gang* receiver = vacancy_for(family, *record.membership, donor);
    if (receiver == nullptr ||
        ((receiver->part > donor->part || !lacks(*donor)) && !is_started(*receiver))) {
      return;
    }
    withdraw(s, record);
    join(s, record, *receiver);
  }
}

// A pod that kube-scheduler refuses would keep a started gang incomplete, so it changes places with
// one from a gang that has not started.
void exchange_refused(State& s, Family& family) {
  std::vector<PodRecord*> refused;
  std::vector<PodRecord*> spare;
  for (auto& [id, gang] : family) {
    if (family.size() == 1 || gang.members.empty() || gang.members.back()->membership->part)
      continue;
    const bool started = is_started(gang);
    for (PodRecord* record : gang.members) {
      if (!is_dealt(record) || refused_outright(*record) != started) continue;
      (started ? refused : spare).push_back(record);
    }
  }
  for (const auto [out, in] : std::views::zip(refused, spare | std::views::reverse)) {
    Gang& started = *out->gang;
    Gang& waiting = *in->gang;
    withdraw(s, *out);
    withdraw(s, *in);
    join(s, *in, started);
    join(s, *out, waiting);
  }
}

}  // namespace

void deal_again(State& s, const Gang& gang) {
  s.families_with_gaps.insert(family_key(gang.ns, gang.family));
}

void touch(State& s, Gang& gang) {
  gang.roll_stale = true;
  s.review(*gang.unit);
}

void withdraw(State& s, PodRecord& record) {
  s.undealt.erase(record.id);
  if (record.gang == nullptr) return;
  Gang& gang = *std::exchange(record.gang, nullptr);
  leave_seat(record);
  std::erase(gang.members, &record);
  std::erase(gang.succeeded, &record);
  recount(gang);
  // The roll must not point at a pod that is gone; it is taken again before it is next used.
  gang.roll.lead = gang.roll.first = nullptr;
  std::erase(gang.roll.bound, &record);
  std::erase(gang.roll.unbound, &record);
  gang.unit->changed = true;
  touch(s, gang);
  deal_again(s, gang);
  if (record.pending) s.review(record);
}

void enrol(State& s, PodRecord& record, const std::string& assigned, bool changed) {
  if (!assigned.empty() && !record.membership) {
    const std::string family = assigned.substr(0, assigned.find('#'));
    record.membership = std::make_shared<const Membership>(
        Membership{.family = family, .name = family, .on_tpu = !record.slice.empty()});
  }
  const Membership* membership = record.membership.get();
  const bool succeeded = record.pod.phase == PodPhase::kSucceeded && record.bound();
  if (membership == nullptr || !(succeeded || (record.live() && !record.pod.gated))) {
    withdraw(s, record);
    return;
  }
  std::string id = assigned;
  if (id.empty() && record.gang != nullptr &&
      (record.bound() || (!membership->part && record.gang->family == membership->family))) {
    id = record.gang->id;
  }
  if (id.empty() && membership->part) id = gang_id(membership->family, *membership->part);
  if (record.gang != nullptr && record.gang->id == id && !changed) return;
  withdraw(s, record);
  if (id.empty()) {
    s.undealt.insert(record.id);
  } else {
    join(s, record, gang_named(s, record, id));
  }
}

void deal(State& s) {
  std::vector<PodRecord*> pods;
  for (const OwnerId id : std::exchange(s.undealt, {})) pods.push_back(s.find_pod(id));
  std::ranges::sort(pods, {}, [](const PodRecord* r) { return std::pair(!r->bound(), age(r)); });
  for (PodRecord* record : pods) {
    const Membership& membership = *record->membership;
    Family& family = s.families[family_key(record->pod.ref.ns, membership.family)];
    Gang* gang = vacancy_for(family, membership, nullptr);
    if (gang == nullptr) {
      int part = 0;
      while (!membership.companion && family.contains(gang_id(membership.family, part))) ++part;
      gang = &gang_named(s, *record, gang_id(membership.family, part));
    }
    join(s, *record, *gang);
    deal_again(s, *gang);
  }
  for (const std::string& key : std::exchange(s.families_with_gaps, {})) {
    if (const auto family = s.families.find(key); family != s.families.end()) {
      close_gaps(s, family->second);
      exchange_refused(s, family->second);
    }
  }
  s.families_with_gaps.clear();
}

void regroup(State& s, Unit& unit) {
  for (Gang* gang : std::vector(unit.gangs)) {
    if (!gang->roll_stale) continue;
    if (gang->members.empty() && gang->succeeded.empty()) {
      // Its place in the set stays reserved, for the gang that will replace it.
      if (gang->berth != nullptr && !unit.muster.started) {
        std::exchange(gang->berth, nullptr)->gang = nullptr;
      }
      detach(s, *gang);
      const auto family = s.families.find(family_key(gang->ns, gang->family));
      family->second.erase(family->second.find(gang->id));
      if (family->second.empty()) s.families.erase(family);
      continue;
    }
    const auto speaker = std::ranges::find_if(
        gang->members, [](const PodRecord* record) { return record->membership->size > 0; });
    if (speaker == gang->members.end() || unit_key(*gang, *(*speaker)->membership) == unit.key) {
      continue;
    }
    detach(s, *gang);
    attach(s, *gang, *(*speaker)->membership);
    unit.changed = gang->unit->changed = true;
    for (PodRecord* record : gang->members) charge(s, *record);
  }
}

}  // namespace slicepack::engine
