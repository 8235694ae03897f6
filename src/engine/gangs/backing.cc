#include "engine/gangs/backing.h"

#include <algorithm>
#include <set>

#include "workload/supply.h"

namespace slicepack::engine {
namespace {

// A name that the user chose can gather the pods of several workloads, some of which may not exist
// yet.
bool is_users_name(std::string_view key) { return !key.contains(':'); }

// How many pods the owners of these pods ask for in all, each part counted once. Nothing if some
// pod's owner or part is unknown.
std::optional<int64_t> pods_asked_for(const WorkloadObjects& objects, const Pods& pods) {
  std::set<std::pair<const WorkloadObject*, const WorkloadObject::Part*>> counted;
  int64_t total = 0;
  for (const PodRecord* record : pods) {
    const WorkloadObject* object = objects.owner_of(*record);
    const auto supply = object != nullptr
                            ? workload::supply_of(*object, record->pod, *record->membership)
                            : std::nullopt;
    if (!supply) return std::nullopt;
    if (counted.emplace(object, supply->part).second) total += supply->all_pods();
  }
  return total;
}

// Whether the gang is what is left over once its workload's pods are divided into whole gangs.
bool is_remainder(const WorkloadObject& object, int64_t pods, const GangSummary& summary) {
  const int size = summary.spec.size;
  const Membership& lead = *summary.lead->membership;
  switch (object.ref.kind) {
    case WorkloadKind::kStatefulSet:
      return lead.part && (int64_t{*lead.part} + 1) * size > object.first_ordinal + pods;
    case WorkloadKind::kJob:
      return summary.bound.empty() && summary.present <= object.job->parallelism % size;
    case WorkloadKind::kJobSet:
    case WorkloadKind::kLeaderWorkerSet:
      return false;
    default:
      return summary.bound.empty() && !lead.part && summary.present <= pods % size;
  }
}

}  // namespace

int pods_still_to_come(const WorkloadObjects& objects, const Gang& gang,
                       const GangSummary& summary) {
  const int size = summary.spec.size;
  const WorkloadObject* object = objects.controller_of(*summary.lead);
  const auto is_its = [&](const PodRecord* pod) { return objects.controller_of(*pod) == object; };
  if (object == nullptr || !object->job || object->parts.front().pods < size ||
      !std::ranges::all_of(gang.members, is_its))
    return summary.missing;
  const WorkloadObject::JobProgress& job = *object->job;
  const auto index = controller_of(summary.lead->pod)->index;
  if (!index || summary.lead->membership->part != *index / size) {
    if (job.succeeded == 0) return summary.missing;
    // A Job without `completions` creates no more pods after its first success.
    const int left = job.completions.value_or(0) - job.succeeded;
    return std::clamp(left - summary.present, 0, summary.missing);
  }
  const int first = *index / size * size;
  const int end = static_cast<int>(
      std::min<int64_t>(int64_t{first} + size, job.completions.value_or(INT32_MAX)));
  // Indexes beyond the last whole gang would hang beside the others, so they wait for those to end.
  if (job.finished.empty()) return summary.missing;
  std::set<int> ranks;
  for (const auto* list : {&summary.bound, &summary.unbound, &gang.succeeded}) {
    for (const PodRecord* record : *list) ranks.insert(record->membership->rank.value_or(-1));
  }
  int to_come = 0;
  for (int each = first; each < end; ++each)
    to_come += job.has_finished(each) || ranks.contains(each - first) ? 0 : 1;
  return std::min(to_come, summary.missing);
}

bool has_finished_leader(const WorkloadObjects& objects, const Gang& gang) {
  const WorkloadObject* object = objects.controller_of(*gang.members.front());
  const auto leads = [](const PodRecord* record) { return record->membership->rank == 0; };
  return (object != nullptr && object->job && object->job->has_finished(0)) ||
         std::ranges::any_of(gang.succeeded, leads);
}

Backing backing_of(const WorkloadObjects& objects, const Gang& gang, const GangSummary& summary) {
  if (summary.missing == 0) return Backing::kEnough;
  if (is_users_name(gang.workload_id)) {
    return pods_asked_for(objects, gang.members) >= summary.spec.size ? Backing::kEnough
                                                                      : Backing::kUnknown;
  }
  const PodRecord& lead = *summary.lead;
  const WorkloadObject* object = objects.owner_of(lead);
  const auto supply =
      object != nullptr ? workload::supply_of(*object, lead.pod, *lead.membership) : std::nullopt;
  if (!supply) return Backing::kUnknown;
  // A group of an earlier revision of a LeaderWorkerSet may be larger than the spec now says.
  if (supply->pods < summary.spec.size && object->ref.kind == WorkloadKind::kLeaderWorkerSet)
    return Backing::kUnknown;
  return supply->pods < summary.spec.size || is_remainder(*object, supply->pods, summary)
             ? Backing::kTooFew
             : Backing::kEnough;
}

Backing backing_of_set(const WorkloadObjects& objects, const GroupSummary& summary) {
  if (std::ranges::any_of(summary.vacancies, &Vacancy::cannot_be_filled)) return Backing::kTooFew;
  if (summary.gangs_missing == 0 || summary.layout) return Backing::kEnough;
  const GangSummary& model = summary.active.front()->summary;
  const PodRecord& lead = *model.lead;
  const Membership& membership = *lead.membership;
  Pods leads;
  for (const Gang* gang : summary.active) leads.push_back(gang->summary.lead);
  const auto asked = model.spec.size > 0 ? pods_asked_for(objects, leads) : std::nullopt;
  if (!asked) return Backing::kUnknown;
  const WorkloadObject& object = *objects.owner_of(lead);
  // Several worker groups can form one set.
  const bool may_grow = is_users_name(membership.set->key) ||
                        (object.ref.kind == WorkloadKind::kRayCluster && object.parts.size() > 1);
  const workload::Supply supply = *workload::supply_of(object, lead.pod, membership);
  int64_t gangs = (may_grow ? *asked : supply.pods) / model.spec.size;
  if (!may_grow) gangs *= supply.replicas;
  // Gangs beyond the set's size form further sets.
  if (!may_grow && object.ref.kind == WorkloadKind::kStatefulSet && membership.part) {
    const int size = membership.set->size;
    gangs += (object.first_ordinal / model.spec.size) - (*membership.part / size * size);
  }
  if (gangs >= summary.size) return Backing::kEnough;
  return may_grow ? Backing::kUnknown : Backing::kTooFew;
}

}  // namespace slicepack::engine
