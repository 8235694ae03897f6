#include "engine/handoff/waves.h"

#include <algorithm>
#include <climits>

#include "engine/handoff/conditions.h"
#include "placement/rules/modelled.h"
#include "placement/rules/waves.h"

namespace slicepack::engine {
namespace {

// A pod that matches its own affinity can come first as well as follow, so that needs no wave.
bool may_need_wave(const Catalog& catalog, const Footprint& pod) {
  return !pod.rules().spread.empty() ||
         (!pod.rules().affinity.empty() && !rules::attracts(catalog, pod, pod));
}

}  // namespace

Pods Waves::members_of(const GangGroup& group) const {
  Pods members;
  for (const Reservation& reservation : modules_.ledger.reservations.of(group.id)) {
    for (const Slot& slot : reservation.slots) {
      if (slot.pod != nullptr && slot.is_open() && !slot.pod->vetting().rejected)
        members.push_back(slot.pod);
    }
  }
  return members;
}

int Waves::wave_of(const PodRecord& member) const {
  const Wave& wave = pods_.get(member.id);
  return wave.host == modules_.slot_of(member)->host ? wave.number : 0;
}

void Waves::assign(const PodRecord& member) {
  const Fleet& fleet = modules_.fleet();
  const Slot* slot = modules_.slot_of(member);
  if (slot == nullptr) return forget(member.id);
  if (!slot->is_open() || (pods_.contains(member.id) && pods_.get(member.id).host == slot->host) ||
      !may_need_wave(fleet.catalog(), *member.footprint)) {
    return;
  }
  const GangGroup& group = *modules_.gangs.gang_of(member)->group;
  const Pods members = members_of(group);
  std::vector<const Footprint*> pods;
  std::vector<const Host*> hosts;
  for (const PodRecord* each : members) {
    pods.push_back(each->footprint.get());
    hosts.push_back(fleet.find(modules_.slot_of(*each)->host));
  }
  View view(fleet);
  view.show_only_bound_pods();
  rules::Peers peers(view, std::move(pods));
  const rules::Waves waves = rules::assign_waves(peers, hosts);
  for (size_t m = 0; m < members.size(); ++m) {
    pods_[members[m]->id] = {hosts[m]->id, waves.of_member[m]};
    if (members[m] != &member) modules_.context.agenda.review(members[m]->id);
  }
  open_[group.id] = 0;
  review(group);
}

void Waves::review(const GangGroup& group) {
  int* open = open_.find(group.id);
  if (open == nullptr) return;
  const Pods members = members_of(group);
  int earliest = INT_MAX;
  for (const PodRecord* member : members) {
    if (!calls_.has_call(member->id)) earliest = std::min(earliest, wave_of(*member));
  }
  for (const PodRecord* member : members) {
    const int wave = wave_of(*member);
    if (wave > *open && wave <= earliest) modules_.context.agenda.review(member->id);
  }
  *open = earliest;
}

bool Waves::may_come(const PodRecord& member) const {
  const int wave = wave_of(member);
  return wave == 0 || (!member.vetting().rejected &&
                       wave <= open_.get(modules_.gangs.gang_of(member)->group->id));
}

bool Waves::waits_for_bindings(const GangGroup& group) const {
  const int open = open_.get(group.id);
  if (open == 0) return false;
  Pods late = members_of(group);
  std::erase_if(late, [this](const PodRecord* member) { return calls_.has_call(member->id); });
  const auto sleeps = [&](const PodRecord* member) {
    return wave_of(*member) == open && waits_for_other_pods(member->pod);
  };
  const auto modelled = [this](const PodRecord* member) {
    return !rules::why_unmodelled(modules_.fleet(), *member->footprint);
  };
  return std::ranges::any_of(late, sleeps) && std::ranges::all_of(late, modelled);
}

}  // namespace slicepack::engine
