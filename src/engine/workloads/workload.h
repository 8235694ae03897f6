#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include <memory>
#include "engine/core/table.h"
#include "engine/gangs/gang.h"
#include "engine/ledger/room.h"
#include "engine/tier.h"
#include "model/digest.h"
#include "placement/request.h"

namespace slicepack::engine {

// The pods of a workload that restarts all leave within this time.
inline constexpr Duration kLeavingTogether = std::chrono::seconds(2);

// What a started group has lost since it was last whole.
struct Losses {
  Time first_at;
  std::optional<WorkloadOwner> owner;  // Of the last member to go.
  std::vector<std::string> pods;       // UIDs of lost pods that may still be terminating.
  bool failed = false;
  bool evicted = false;
};

// What is remembered of a started group, as its summary goes with its last member.
struct Run {
  std::string name;
  std::string workload;
  bool has_peers = false;
  int32_t priority = 0;
  std::optional<WorkloadOwner> owner;
  Time seen_at;
  // The group's room before the latest members left. Absent until this process has seen the group
  // whole, or has planned it.
  std::optional<Room> room;
  // Where the group would restart. Pinned members return to their hosts, whatever is reserved.
  Room home;
  std::optional<Losses> losses;
  // Until the group is whole again: the grace of a move whose room the group has taken over. If the
  // workload then restarts whole, it must not lose the room that it was evicted for.
  Duration moving_grace{};
  // What the group's next pods will ask for. Recorded only if one of its hosts is due to go down.
  std::shared_ptr<const Request> successor;
  bool is_spare = false;
  std::string topology;
};

// Where a group stands in its elastic set. Any other group has the defaults.
struct Elasticity {
  bool is_spare = false;    // The set has its minimum without this gang.
  bool is_covered = false;  // Other gangs make up for those that this group lacks.
  bool is_in_vain = false;  // This gang runs, but the set is below its minimum.
  // This gang does not run, and alone would not bring the set to its minimum.
  bool is_too_little = false;
  bool awaits_set = false;       // This gang may not start, as no other has.
  std::optional<GroupId> first;  // For an extra gang: the group of the set's first gangs.
  int stood_in_for = 0;  // How many of this group's gangs have an extra gang in their place.
  // An extra gang goes when the first gangs do, so it must not outrank them.
  int32_t highest_priority = INT32_MAX;

  bool operator==(const Elasticity&) const = default;
};

// A gang or gang set, with its history. This is what the pass schedules.
struct Workload {
  const GangGroup* group = nullptr;
  state::Key key = 0;
  state::History history;
  std::optional<Time> created;         // Of the oldest pod. Absent while there is none.
  std::optional<WorkloadOwner> owner;  // Absent if the group has peers.
  std::optional<Run> run;
  Elasticity elastic;
  bool has_spare_workers = false;  // Spare workers make up for the gang's lost members.
  bool awaits_lost_pod = false;    // The group may never get all its pods, so evicts nobody.
  std::vector<HoldId> restarts;    // The restarts whose replacement this group is.
  // These two are cleared when a back-off begins.
  // When the group last had to leave the queue while it held room.
  std::optional<Time> hold_dropped_at;
  int refused_plans = 0;
  std::set<std::string> avoided_slices;  // Only while kube-scheduler refuses some member a host.

  // A leader must not evict with a priority that its workers will take away, or it would then be
  // evicted itself, and evict again.
  [[nodiscard]] int32_t priority() const {
    const int32_t own = std::min(group->summary.priorities.of_all(), elastic.highest_priority);
    const std::optional<int32_t>& lowered_to = history.seniority.lowered_to;
    return lowered_to && group->lacks_pods() ? std::min(own, *lowered_to) : own;
  }
  [[nodiscard]] Tier tier(Entitlement entitlement) const {
    return tier_of(entitlement, priority(), elastic.is_spare);
  }
  [[nodiscard]] state::Seniority& seniority() { return history.seniority; }
  [[nodiscard]] const state::Seniority& seniority() const { return history.seniority; }
};

using WorkloadTable = Table<GroupId, Workload>;

}  // namespace slicepack::engine
