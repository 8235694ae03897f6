#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "engine/core/table.h"
#include "engine/gangs/gang.h"
#include "engine/ledger/room.h"
#include "model/digest.h"

namespace slicepack::engine {

// What a started group has lost since it was last whole.
struct Losses {
  Time first_at;
  std::optional<WorkloadOwner> owner;  // Of the last member to go.
  std::vector<std::string> pods;       // UIDs of those that may still be terminating.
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
  // All that it had before the latest members left. Absent until this process has seen it whole, or
  // has planned it.
  std::optional<Room> room;
  // Where it would restart. Pinned members return to their hosts, whatever is reserved for them.
  Room home;
  std::optional<Losses> losses;
};

// A gang or gang set, with its past. This is what the pass schedules.
struct Workload {
  const GangGroup* group = nullptr;
  state::Key key = 0;
  state::History history;
  std::optional<Time> created;         // Of its oldest pod. Absent while it has none.
  std::optional<WorkloadOwner> owner;  // Unless the group has peers.
  std::optional<Run> run;
  std::vector<HoldId> restarts;  // Those that it is the replacement for.
  // Since its last back-off.
  int refused_plans = 0;
  std::set<std::string> avoided_slices;  // Only while kube-scheduler refuses some member a host.

  // A leader must not evict with a priority that its workers will take away, or it would be
  // evicted in turn, and evict again.
  [[nodiscard]] int32_t priority() const {
    const int32_t own = group->summary.priorities.of_all();
    const std::optional<int32_t>& lowered_to = history.seniority.lowered_to;
    return lowered_to && group->lacks_pods() ? std::min(own, *lowered_to) : own;
  }
  [[nodiscard]] state::Seniority& seniority() { return history.seniority; }
  [[nodiscard]] const state::Seniority& seniority() const { return history.seniority; }
};

using WorkloadTable = Table<GroupId, Workload>;

}  // namespace slicepack::engine
