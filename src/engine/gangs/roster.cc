#include "engine/gangs/roster.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "engine/core/invariant.h"
#include "engine/gangs/summary.h"
#include "model/text.h"

namespace slicepack::engine {
namespace {

// Other code gets const references, so that the roster stays the only writer.
Gang& edit(const Gang& gang) { return const_cast<Gang&>(gang); }
WorkloadGangs& edit(const WorkloadGangs& relatives) {
  return const_cast<WorkloadGangs&>(relatives);
}
GangGroup& edit(const GangGroup& group) { return const_cast<GangGroup&>(group); }

int count_members(const Gang& gang) {
  const auto counts = [](const PodRecord* record) { return !record->membership->companion; };
  return static_cast<int>(std::ranges::count_if(gang.members, counts) +
                          std::ranges::count_if(gang.succeeded, counts));
}

}  // namespace

std::string qualified_id(const std::string& ns, const std::string& workload_id) {
  return ns + "/" + workload_id;
}

const Gang& Roster::gang_named(const PodRecord& record, const std::string& key) {
  const size_t mark = key.find('#');
  const std::string workload_id = key.substr(0, mark);
  WorkloadGangs& relatives = by_workload_[qualified_id(record.pod.ref.ns, workload_id)];
  GangsByKey& gangs = relatives.gangs;
  const auto [at, added] = gangs.try_emplace(key);
  Gang& gang = at->second;
  if (!added) return gang;
  gang.id = context_.new_id<GangId>();
  gang.ns = record.pod.ref.ns;
  gang.key = key;
  gang.workload_id = workload_id;
  gang.relatives = &relatives;
  if (context_.config.reads_holdups && record.pod.controller) gang.holdup.emplace();
  gang.name = record.membership->name + key.substr(workload_id.size());
  if (mark != std::string::npos) {
    gang.part = static_cast<int>(parse_integer(std::string_view(key).substr(mark + 1)).value_or(0));
  }
  gang.is_further = gang.part > 0 || gangs.size() > 1;
  list(gang, record.membership.get());
  attach(gang, *record.membership);
  return gang;
}

void Roster::list(const Gang& gang, const Membership* membership) {
  const SetMembership* set = membership != nullptr && membership->set ? &*membership->set : nullptr;
  const std::string key =
      set != nullptr && set->min > 0 && !set->index ? qualified_id(gang.ns, set->key) : "";
  if (key == gang.listed_in) return;
  if (const auto old = listed_.find(std::exchange(edit(gang).listed_in, key));
      old != listed_.end()) {
    std::erase(old->second.gangs, &gang);
    touch_misplaced(old->second);
    if (old->second.gangs.empty()) listed_.erase(old);
  }
  if (key.empty()) return;
  const auto order = [](const Gang* each) {
    return std::tuple(each->name.size(), std::string_view(each->name), std::string_view(each->key));
  };
  Listed& listed = listed_.try_emplace(key, set->min, set->size).first->second;
  listed.gangs.insert(std::ranges::upper_bound(listed.gangs, order(&gang), {}, order), &gang);
  touch_misplaced(listed);
}

void Roster::touch_misplaced(const Listed& set) {
  for (int index = 0; const Gang* gang : set.gangs) {
    if (gang->group != nullptr && gang->group->is_extra != (index >= set.min && index < set.size))
      touch(*gang);
    ++index;
  }
}

// A gang beyond the set's size is not extra: it is surplus in the set's first group.
bool Roster::is_extra(const Gang& gang, const Membership& membership) const {
  const std::optional<SetMembership>& set = membership.set;
  if (!set || set->min == 0) return false;
  if (set->index) return *set->index >= set->min;
  const Listed& listed = listed_.at(gang.listed_in);
  const auto index = std::ranges::find(listed.gangs, &gang) - listed.gangs.begin();
  return index >= listed.min && index < listed.size;
}

std::string Roster::group_key(const Gang& gang, const Membership& membership) const {
  if (is_extra(gang, membership)) return fmt::format("extra {}/{}", gang.ns, gang.key);
  return membership.set ? fmt::format("set {}/{}", gang.ns, membership.set->key)
                        : fmt::format("gang {}/{}", gang.ns, gang.key);
}

void Roster::attach(const Gang& gang, const Membership& membership) {
  const std::string key = group_key(gang, membership);
  GangGroup*& group = groups_by_key_[key];
  if (group == nullptr) {
    const auto id = context_.new_id<GroupId>();
    group = &groups_[id];
    group->id = id;
    group->key = key;
    group->ns = gang.ns;
    group->is_extra = is_extra(gang, membership);
    group->is_set = membership.set && !group->is_extra;
    group->name = group->is_set ? membership.set->name : gang.name;
  }
  group->gangs.push_back(&gang);
  edit(gang).group = group;
  touch(gang);
}

void Roster::detach(const Gang& gang, bool dissolved) {
  GangGroup& group = edit(*gang.group);
  std::erase(group.gangs, &gang);
  std::erase(group.summary.active, &gang);
  context_.publish(GangLeft{gang.id, group.id, dissolved, group.summary.started});
}

void Roster::join(const PodRecord& record, const Gang& gang) {
  Pods& list = record.live() ? edit(gang).members : edit(gang).succeeded;
  list.insert(std::ranges::upper_bound(list, age(&record), {}, age), &record);
  gangs_[record.id] = &gang;
  if (!record.membership->part && record.pending && !record.pending->confirmed)
    edit(*gang.relatives).unseen.insert(record.id);
  note_holdup(gang, "");
  // The gang's first pod may have shown only the key, as when its claims had not been read yet.
  if (gang.name == gang.key) {
    edit(gang).name = record.membership->name + gang.key.substr(gang.workload_id.size());
    if (!gang.group->is_set) edit(*gang.group).name = gang.name;
  }
  edit(gang).counted += record.membership->companion ? 0 : 1;
  edit(*gang.group).changed = true;
  touch(gang);
  context_.publish(MemberJoined{&record, gang.id});
}

const Gang* Roster::leave(const PodRecord& record) {
  if (gang_of(record) == nullptr) return nullptr;
  Gang& gang = edit(*gang_of(record));
  gangs_.erase(record.id);
  note_seen(record, gang);
  std::erase(gang.members, &record);
  std::erase(gang.succeeded, &record);
  gang.counted = count_members(gang);
  // The summary must not point at a pod that is gone; it is computed again before its next use.
  gang.summary.lead = gang.summary.first = nullptr;
  std::erase(gang.summary.bound, &record);
  std::erase(gang.summary.unbound, &record);
  edit(*gang.group).changed = true;
  touch(gang);
  if (record.pending) context_.agenda.review(record.id);
  context_.publish(MemberLeft{&record, &gang});
  return &gang;
}

void Roster::touch(const Gang& gang) {
  edit(gang).stale = true;
  context_.agenda.review(gang.group->id);
}

void Roster::note_seen(const PodRecord& record, const Gang& gang) {
  WorkloadGangs& relatives = edit(*gang.relatives);
  if (relatives.unseen.erase(record.id) == 0 || !relatives.unseen.empty()) return;
  for (const std::string& key : std::exchange(relatives.doubted, {})) {
    if (const auto other = relatives.gangs.find(key); other != relatives.gangs.end())
      touch(other->second);
  }
}

void Roster::note_holdup(const Gang& gang, const std::string& holdup) {
  if (gang.holdup && std::exchange(*edit(gang).holdup, holdup) != holdup) touch(gang);
}

void Roster::regroup(const Gang& gang) {
  if (gang.members.empty() && gang.succeeded.empty()) {
    list(gang, nullptr);
    detach(gang, /*dissolved=*/true);
    const auto relatives = by_workload_.find(qualified_id(gang.ns, gang.workload_id));
    GangsByKey& gangs = relatives->second.gangs;
    gangs.erase(gangs.find(gang.key));
    if (gangs.empty()) return void(by_workload_.erase(relatives));
    if (gangs.size() == 1 && !relatives->second.unseen.empty()) touch(gangs.begin()->second);
    return;
  }
  const Pods& pods = gang.members.empty() ? gang.succeeded : gang.members;
  const auto speaker = std::ranges::find_if(
      pods, [](const PodRecord* record) { return record->membership->size > 0; });
  if (speaker == pods.end()) return;
  list(gang, (*speaker)->membership.get());
  if (group_key(gang, *(*speaker)->membership) == gang.group->key) return;
  edit(*gang.group).changed = true;
  detach(gang, /*dissolved=*/false);
  attach(gang, *(*speaker)->membership);
  edit(*gang.group).changed = true;
  for (const PodRecord* record : gang.members) context_.publish(MemberJoined{record, gang.id});
}

void Roster::recount(const GangGroup& group) {
  for (const Gang* gang : std::vector(group.gangs)) {
    if (gang->stale) regroup(*gang);
  }
  bool stale = group.changed;
  for (const Gang* gang : group.gangs) {
    if (!gang->relatives->unseen.empty()) edit(*gang->relatives).doubted.insert(gang->key);
    if (!std::exchange(edit(*gang).stale, false)) continue;
    edit(*gang).summary = summarize(objects_, *gang);
    stale = true;
    context_.publish(GangRecounted{gang});
  }
  if (!stale) return;
  context_.publish(GroupRecounted{&group, group.summary.started, group.changed});
  edit(group).summary = summarize(objects_, group);
  if (std::exchange(edit(group).changed, false)) edit(group).changed_at = context_.now();
}

void Roster::erase(const GangGroup& group) {
  groups_by_key_.erase(group.key);
  groups_.erase(groups_.find(group.id));
}

const Roster::GangsByKey& Roster::gangs_of(const std::string& key) const {
  static const GangsByKey none;
  const auto found = by_workload_.find(key);
  return found == by_workload_.end() ? none : found->second.gangs;
}

void Roster::check_invariants() const {
  size_t pods = 0;
  for (const auto& [id, group] : groups_) {
    invariant(!group.gangs.empty() && !group.changed, "gangs: every group has been recounted");
    for (const Gang* gang : group.gangs) {
      invariant(gang->group == &group, "gangs: a gang is in one group");
      invariant(!gang->stale && gang->counted == count_members(*gang),
                "gangs: every gang has been recounted");
      const GangSummary fresh = summarize(objects_, *gang);
      invariant(fresh.bound == gang->summary.bound && fresh.unbound == gang->summary.unbound &&
                    fresh.missing == gang->summary.missing &&
                    fresh.evicting == gang->summary.evicting,
                "gangs: a summary is up to date");
      for (const PodRecord* record : gang->members) {
        invariant(record->live() && gang_of(*record) == gang, "gangs: a member is in one gang");
      }
      pods += gang->members.size() + gang->succeeded.size();
    }
  }
  invariant(pods == gangs_.size() && groups_.size() == groups_by_key_.size(),
            "gangs: the indexes by pod and by key are exact");
}

}  // namespace slicepack::engine
