#include "engine/roll.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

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
                                   const Spec& spec) {
  const Membership& a = *lead.membership;
  const Membership& b = *other.membership;
  const auto differ = [&](std::string what, const auto& first, const auto& second) {
    return why::Disagreement{std::move(what), fmt::format("{} has {}", lead.pod.ref.name, first),
                             fmt::format("{} has {}", other.pod.ref.name, second)};
  };
  const auto set_of = [](const Membership& m) {
    return m.set ? fmt::format("{} of size {}", quote(m.set->name), m.set->size) : "none";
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

// How many succeeded pods stand in for members. A full set of them is an earlier run.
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

Roll take_roll(const Gang& gang) {
  Roll roll;
  if (gang.members.empty()) return roll;
  roll.lead = choose_lead(gang);
  roll.first = *std::ranges::min_element(gang.members, {}, [](const PodRecord* record) {
    return record->membership->rank.value_or(INT32_MAX);
  });
  const Membership& lead = *roll.lead->membership;
  roll.spec = {lead.size,      lead.size_stated, lead.topologies,
               lead.sub_slice, lead.strategies,  lead.bundles};

  for (PodRecord* record : gang.members) {
    const Membership& membership = *record->membership;
    if (roll.spec.strategies.empty()) roll.spec.strategies = membership.strategies;
    if (!roll.spec.bundles) roll.spec.bundles = membership.bundles;
    roll.as_created |= membership.start == Start::kAsCreated;
    roll.evicting |= record->doomed;
    roll.may_preempt &= record->pod.may_preempt;
    roll.top_priority = std::max(roll.top_priority, record->pod.priority);
    roll.least_priority = std::min(roll.least_priority, record->pod.priority);
    if (record->bound() && !record->doomed) {
      roll.bound.push_back(record);
      roll.present += membership.companion ? 0 : 1;
    }
  }

  // With bundles a rank is a role, so a second pod of one rank is one too many.
  std::set<int> ranks;
  const auto takes_rank = [&](const PodRecord* record) {
    const auto& rank = record->membership->rank;
    return !roll.spec.bundles || !rank || ranks.insert(*rank).second;
  };
  std::ranges::for_each(roll.bound, takes_rank);
  for (PodRecord* record : gang.members) {
    if (record->bound()) continue;
    if (!roll.disagreement) roll.disagreement = disagreement(*roll.lead, *record, roll.spec);
    if (record->membership->companion) {
      roll.unbound.push_back(record);
    } else if (roll.present < roll.spec.size && takes_rank(record)) {
      roll.unbound.push_back(record);
      ++roll.present;
    }
  }
  roll.missing =
      std::max(0, roll.spec.size - roll.present - succeeded_members(gang, roll.spec.size));
  return roll;
}

Muster take_muster(const Unit& unit) {
  Muster muster;
  int finished = 0;
  for (Gang* gang : unit.gangs) {
    if (gang->members.empty()) {
      ++finished;
    } else {
      muster.active.push_back(gang);
    }
  }
  if (muster.active.empty()) return muster;
  const auto set_of = [](const Gang* gang) { return gang->roll.lead->membership->set; };
  const auto set = set_of(muster.active.front());
  muster.size = set ? set->size : 1;
  if (std::ssize(muster.active) > muster.size) {
    const auto unstarted = std::ranges::stable_partition(muster.active, &Gang::started);
    muster.active.resize(
        std::max<size_t>(muster.size, muster.active.size() - std::ranges::size(unstarted)));
  }
  // As with members, a full set of finished gangs is an earlier run.
  muster.gangs_missing = std::max(0, muster.size - static_cast<int>(muster.active.size()) -
                                         (finished < muster.size ? finished : 0));

  muster.created = Time::max();
  for (const Gang* gang : muster.active) {
    const Roll& roll = gang->roll;
    muster.started |= gang->started();
    muster.together &= !roll.as_created;
    muster.may_preempt &= roll.may_preempt;
    muster.top_priority = std::max(muster.top_priority, roll.top_priority);
    muster.least_priority = std::min(muster.least_priority, roll.least_priority);
    muster.created = std::min(muster.created, gang->members.front()->pod.created);
    if (!muster.disagreement) muster.disagreement = roll.disagreement;
    const auto& own = roll.lead->membership->set;
    if (!muster.disagreement && own && own->size != muster.size) {
      muster.disagreement =
          why::Disagreement{"slicepack.io/gang-set-size",
                            fmt::format("{} has {}", muster.active.front()->name, muster.size),
                            fmt::format("{} has {}", gang->name, own->size)};
    }
    if (!muster.incomplete && (roll.missing > 0 || roll.spec.size == 0)) {
      muster.incomplete = why::MembersMissing{.present = roll.spec.size - roll.missing,
                                              .size = roll.spec.size,
                                              .advice = roll.lead->membership->size_advice};
    }
  }
  if (!muster.incomplete && muster.gangs_missing > 0) {
    muster.incomplete = why::GangsMissing{muster.size - muster.gangs_missing, muster.size};
  }
  return muster;
}

}  // namespace slicepack::engine
