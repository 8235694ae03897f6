#include "engine/workloads/stand_ins.h"

#include <algorithm>

#include "engine/gangs/requests.h"

namespace slicepack::engine {
namespace {

// A request for this many stand-ins costs about as much memory as the pod that asks for them.
constexpr int64_t kFewStandIns = 256;
constexpr int64_t kMostStandIns = 4096;
constexpr int64_t kStandInsPerNode = 8;
constexpr int64_t kLargestPerNamespace = 32;
// Outside a slice, only a gang's stated size limits its room. So one in this many members must
// exist before the gang may evict or hold.
constexpr int kMembersPerPod = 8;

int64_t pods_to_come(const GangGroup& group) {
  const GroupSummary& summary = group.summary;
  int64_t count = 0;
  for (const auto& [role, gangs, pods_done] : summary.vacancies) {
    count += int64_t{gangs} * (role != nullptr ? role->intent.gang->size
                                               : summary.active.front()->summary.spec.size);
  }
  for (const Gang* gang : summary.active) count += gang->summary.missing;
  return count;
}

}  // namespace

int64_t StandIns::limit() const {
  return std::max(kMostStandIns, kStandInsPerNode * static_cast<int64_t>(facts_.fleet().size()));
}

std::optional<Reason> StandIns::objection(const GangGroup& group) {
  const int64_t to_come = pods_to_come(group);
  if (groups_.contains(group.id) && groups_.get(group.id).planned == to_come && to_come > 0)
    return std::nullopt;
  forget(group.id);
  if (to_come <= kFewStandIns) return std::nullopt;
  if (to_come > limit()) {
    too_large_.insert(group.id);
    const Resources each = stand_in_requests(*group.summary.active.front());
    return why::TooLarge{to_come, facts_.fleet().allocatable().times_fitting(each), limit()};
  }
  Account& account = namespaces_[group.ns];
  const int64_t most = kLargestPerNamespace * limit();
  const bool fits = account.planned + to_come <= most;
  groups_[group.id] = {group.ns, fits ? to_come : 0};
  if (fits) {
    account.planned += to_come;
    return std::nullopt;
  }
  account.waiting[group.id] = to_come;
  return why::TooLarge{.to_come = to_come, .room = to_come, .limit = most};
}

void StandIns::forget(GroupId group) {
  too_large_.erase(group);
  if (!groups_.contains(group)) return;
  const Entry entry = groups_.get(group);
  groups_.erase(group);
  const auto found = namespaces_.find(entry.ns);
  Account& account = found->second;
  account.planned -= entry.planned;
  account.waiting.erase(group);
  int64_t spare = entry.planned > 0 ? (kLargestPerNamespace * limit()) - account.planned : 0;
  for (const auto& [id, to_come] : account.waiting) {
    spare -= to_come;
    if (spare < 0) break;
    facts_.context.agenda.review(id);
  }
  if (account.planned == 0 && account.waiting.empty()) namespaces_.erase(found);
}

void StandIns::note_fleet_change() {
  if (allocatable_ == facts_.fleet().allocatable()) return;
  allocatable_ = facts_.fleet().allocatable();
  for (const GroupId group : too_large_) facts_.context.agenda.review(group);
}

bool is_backed(const GangGroup& group, const Request& request) {
  const bool in_slices = std::ranges::all_of(
      request.gangs, [](const GangRequest& gang) { return gang.slice.has_value(); });
  return std::ranges::all_of(group.summary.active, [&](const Gang* gang) {
    const GangSummary& summary = gang->summary;
    const Membership& lead = *summary.lead->membership;
    return (group.summary.gangs_missing == 0 || lead.gangs_in_sequence) &&
           (in_slices || lead.pods_in_sequence ||
            summary.spec.size <= kMembersPerPod * std::ssize(gang->members));
  });
}

}  // namespace slicepack::engine
