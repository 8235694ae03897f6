#include "engine/gangs/summary.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "engine/gangs/backing.h"
#include "engine/gangs/sets.h"
#include "engine/status_summary.h"
#include "model/text.h"

namespace slicepack::engine {
namespace {

// A member that knows the size, and if possible one that requests TPUs and is bound.
const PodRecord* choose_lead(const Gang& gang) {
  return *std::ranges::max_element(gang.members, {}, [](const PodRecord* record) {
    return std::tuple(record->membership->size > 0 && record->need, record->pod.requests.tpus() > 0,
                      record->membership->on_tpu, !record->membership->companion, record->bound());
  });
}

std::optional<Reason> disagreement(const PodRecord& lead, const PodRecord& other,
                                   const GangSpec& spec) {
  const Membership& a = *lead.membership;
  const Membership& b = *other.membership;
  const auto differ = [&](std::string what, const auto& first, const auto& second) {
    return why::Disagreement{std::move(what), fmt::format("{} has {}", lead.pod.ref.name, first),
                             fmt::format("{} has {}", other.pod.ref.name, second)};
  };
  const auto set_of = [](const Membership& m) {
    if (!m.set) return std::string("none");
    return fmt::format("{} of size {}{}", quote(m.set->name), m.set->size,
                       m.set->min > 0 ? fmt::format(" and minimum {}", m.set->min) : "");
  };
  if (!a.topologies.empty() && !b.topologies.empty() && a.topologies != b.topologies) {
    return differ("the TPU topology", fmt::format("{}", fmt::join(a.topologies, " or ")),
                  fmt::format("{}", fmt::join(b.topologies, " or ")));
  }
  if (b.size > 0 && a.size != b.size) {
    return differ("the gang's size (slicepack.io/gang-size)", a.size, b.size);
  }
  if (b.size > 0 && a.set != b.set) return differ("the gang set", set_of(a), set_of(b));
  if (!b.strategies.empty() && b.strategies != spec.strategies) {
    return differ("slicepack.io/topology-strategy", "one", "another");
  }
  if (b.bundles && b.bundles != spec.bundles && *b.bundles != *spec.bundles) {
    return differ("slicepack.io/bundle-label-selectors", "one list", "another");
  }
  return std::nullopt;
}

std::optional<Reason> set_disagreement(const Gang& first, const Gang& other) {
  const Membership& a = *first.summary.lead->membership;
  const Membership& b = *other.summary.lead->membership;
  const auto differ = [&](std::string what, int one, int another) {
    return why::Disagreement{std::move(what), fmt::format("{} has {}", first.name, one),
                             fmt::format("{} has {}", other.name, another)};
  };
  const int size = a.set ? a.set->size : 1;
  if (b.set && b.set->size != size) return differ("slicepack.io/gang-set-size", size, b.set->size);
  if (!a.set || !b.set || a.role != b.role || a.set->min == b.set->min) return std::nullopt;
  return differ("slicepack.io/gang-set-min", a.set->min > 0 ? a.set->min : size,
                b.set->min > 0 ? b.set->min : size);
}

// Merges one member's terms into `all`. Consent to interruption and a run time count only if every
// member states them. A refusal, or a request such as expedite, counts if any member does.
void agree(Terms& all, const Terms& one) {
  all.max_runtime = all.max_runtime && one.max_runtime ? std::max(all.max_runtime, one.max_runtime)
                                                       : std::nullopt;
  if (all.interruptible != one.interruptible) {
    const bool refused = all.interruptible == false || one.interruptible == false;
    all.interruptible = refused ? std::optional(false) : std::nullopt;
  }
  all.relocate_after = std::max(all.relocate_after, one.relocate_after);
  all.expedite |= one.expedite;
  all.by_kueue |= one.by_kueue;
}

// How many succeeded pods count toward the gang's size. A full set of them is an earlier run, and
// does not count.
int succeeded_members(const Gang& gang, int size) {
  const auto count = std::ranges::count_if(
      gang.succeeded, [](const PodRecord* record) { return !record->membership->companion; });
  if (count == 0 || count >= size) return 0;
  std::set<int> live_ranks;
  for (const PodRecord* record : gang.members) {
    if (record->membership->rank) live_ranks.insert(*record->membership->rank);
  }
  return static_cast<int>(std::ranges::count_if(gang.succeeded, [&](const PodRecord* record) {
    const Membership& membership = *record->membership;
    return !membership.companion && !(membership.rank && live_ranks.contains(*membership.rank));
  }));
}

}  // namespace

why::MembersMissing members_missing(const Gang& gang) {
  const GangSummary& summary = gang.summary;
  const bool blames_size = !gang.holdup || summary.backing == Backing::kTooFew;
  const std::string& advice = blames_size ? summary.lead->membership->size_advice : *gang.holdup;
  return {.present = summary.spec.size - summary.missing,
          .size = summary.spec.size,
          .advice = gang.holdup && advice.empty() ? std::string(kAwaitingPods) : advice};
}

why::GangsMissing gangs_missing(const GroupSummary& summary) {
  why::GangsMissing missing{summary.size - summary.gangs_missing, summary.size,
                            summary.set_backing == Backing::kTooFew};
  const auto worst = std::ranges::max_element(summary.vacancies, {}, &Vacancy::cannot_be_filled);
  if (worst != summary.vacancies.end() && worst->role != nullptr) {
    missing.role = worst->role->name;
    missing.role_size = worst->role->gang_size();
  }
  return missing;
}

GangSummary summarize(const WorkloadObjects& objects, const Gang& gang) {
  GangSummary summary;
  if (gang.members.empty()) return summary;
  summary.lead = choose_lead(gang);
  summary.first = *std::ranges::min_element(gang.members, {}, [](const PodRecord* record) {
    return record->membership->rank.value_or(INT32_MAX);
  });
  summary.terms = summary.lead->terms();
  if (const WorkloadObject* owner = objects.owner_of(*summary.lead))
    summary.terms.by_kueue |= owner->has_kueue_queue;
  summary.spec = GangSpec::of(*summary.lead->membership);

  for (const PodRecord* record : gang.members) {
    const Membership& membership = *record->membership;
    if (summary.spec.strategies.empty()) summary.spec.strategies = membership.strategies;
    if (!summary.spec.bundles) summary.spec.bundles = membership.bundles;
    summary.as_created |= membership.start == Start::kAsCreated;
    summary.pinned |= !membership.pin.empty();
    summary.evicting |= record->evicting;
    agree(summary.terms, record->terms());
    summary.may_preempt &= record->pod.may_preempt;
    const int32_t priority = record->pod.priority;
    summary.priorities.add({priority, record->has_chips ? std::optional(priority) : std::nullopt});
    if (record->bound() && !record->evicting) {
      summary.bound.push_back(record);
      summary.started_at = std::min(summary.started_at, record->started);
      if (summary.lenders.empty()) summary.lenders = record->lenders;
      summary.present += membership.companion ? 0 : 1;
    }
  }

  // With bundles a rank is a role, so a second pod of one rank is one too many.
  std::set<int> ranks;
  const auto takes_rank = [&](const PodRecord* record) {
    const auto& rank = record->membership->rank;
    return !summary.spec.bundles || !rank || ranks.insert(*rank).second;
  };
  std::ranges::for_each(summary.bound, takes_rank);
  const bool awaits_leader = summary.bound.empty() && !has_finished_leader(objects, gang);
  for (const PodRecord* record : gang.members) {
    // A follower that selects the pool of a leader that has gone must not confine the next leader.
    if (record->bound() || (awaits_leader && !record->membership->tie.empty())) continue;
    if (!summary.disagreement)
      summary.disagreement = disagreement(*summary.lead, *record, summary.spec);
    if (record->membership->companion) {
      summary.unbound.push_back(record);
    } else if (summary.present < summary.spec.size && takes_rank(record)) {
      summary.unbound.push_back(record);
      ++summary.present;
    }
  }
  summary.missing =
      std::max(0, summary.spec.size - summary.present - succeeded_members(gang, summary.spec.size));
  if (summary.missing > 0) summary.missing = pods_still_to_come(objects, gang, summary);
  summary.backing = backing_of(objects, gang, summary);
  summary.as_created |=
      summary.missing == 1 && std::ranges::all_of(gang.members, [](const PodRecord* record) {
        return record->membership->precedes_launcher;
      });
  return summary;
}

GroupSummary summarize(const WorkloadObjects& objects, const GangGroup& group) {
  GroupSummary summary;
  count_gangs(objects, group, summary);
  if (summary.active.empty()) return summary;

  const Membership& lead = *summary.active.front()->summary.lead->membership;
  const bool dealt = !lead.set && !lead.part;
  summary.has_peers = dealt || !lead.workload_key.empty();
  const std::string& name = dealt ? lead.name : group.name;
  summary.workload_key =
      fmt::format("{}/{}", group.ns, lead.workload_key.empty() ? name : lead.workload_key);

  summary.created = Time::max();
  summary.terms = summary.active.front()->summary.terms;
  for (const Gang* gang : summary.active) {
    const GangSummary& own = gang->summary;
    summary.started |= gang->started();
    summary.together &= !own.as_created;
    summary.started_at = std::min(summary.started_at, own.started_at);
    agree(summary.terms, own.terms);
    if (summary.lenders.empty()) summary.lenders = own.lenders;
    summary.may_preempt &= own.may_preempt;
    summary.backing = std::min(summary.backing, own.backing);
    summary.priorities.add(own.priorities);
    summary.created = std::min(summary.created, gang->members.front()->pod.created);
    if (!summary.disagreement) summary.disagreement = own.disagreement;
    if (!summary.disagreement)
      summary.disagreement = set_disagreement(*summary.active.front(), *gang);
    if (!summary.incomplete && (own.missing > 0 || own.spec.size == 0)) {
      summary.incomplete = members_missing(*gang);
    }
  }
  summary.set_backing = backing_of_set(objects, summary);
  summary.backing = std::min(summary.backing, summary.set_backing);
  // Gangs that are created only once the others run get room with them, and are not waited for.
  const bool lacks_gangs = std::ranges::any_of(summary.vacancies, [&](const Vacancy& vacancy) {
    return summary.started || vacancy.role == nullptr || !vacancy.role->follows;
  });
  if ((!summary.incomplete && lacks_gangs) || summary.set_backing == Backing::kTooFew)
    summary.incomplete = gangs_missing(summary);
  return summary;
}

}  // namespace slicepack::engine
