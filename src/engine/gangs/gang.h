#pragma once

#include <algorithm>
#include <map>
#include <memory>
#include <optional>
#include <ranges>
#include <set>
#include <string>
#include <vector>

#include "engine/cache/pod_record.h"
#include "engine/core/ids.h"
#include "placement/reason.h"
#include "workload/layout.h"

// The records of the gangs module. Only Roster writes them.
namespace slicepack::engine {

// What a gang's members must agree on.
struct GangSpec {
  int size = 0;
  bool size_stated = false;
  std::vector<std::string> topologies;
  bool sub_slice = false;
  std::map<std::string, Strategy> strategies;
  std::shared_ptr<const std::vector<Selector::Term>> bundles;
  std::string role;

  static GangSpec of(const Membership& m) {
    return {m.size, m.size_stated, m.topologies, m.sub_slice, m.strategies, m.bundles, m.role};
  }
  bool operator==(const GangSpec&) const = default;
};

struct Priorities {
  int32_t lowest = INT32_MAX;
  std::optional<int32_t> lowest_with_chips;

  void add(const Priorities& other) {
    lowest = std::min(lowest, other.lowest);
    if (other.lowest_with_chips)
      lowest_with_chips = std::min(lowest_with_chips.value_or(INT32_MAX), *other.lowest_with_chips);
  }
  // The one priority by which the members take room, and keep it.
  [[nodiscard]] int32_t of_all() const { return lowest_with_chips.value_or(lowest); }
};

// Whether the workload objects ask for the pods that are missing. A smaller value is worse.
enum class Backing : uint8_t { kTooFew, kUnknown, kEnough };

// A summary of a gang's members, computed again whenever they change.
struct GangSummary {
  GangSpec spec;
  const PodRecord* lead = nullptr;   // The member that represents the gang; stand-ins copy it.
  const PodRecord* first = nullptr;  // The member with the lowest rank. It gets the events.
  Pods bound;
  Pods unbound;     // Without surplus pods, which are beyond the gang's size.
  int present = 0;  // Live members, without companions and surplus pods.
  int missing = 0;  // Neither live nor done.
  Backing backing = Backing::kEnough;
  bool as_created = false;
  bool pinned = false;  // Some member is pinned, so the members to come will be too.
  bool evicting = false;
  bool may_preempt = true;
  Priorities priorities;
  Terms terms;  // As far as its members agree.
  Time started_at = Time::max();
  std::string lenders;
  std::optional<Reason> disagreement;

  [[nodiscard]] bool lacks_members() const { return !unbound.empty() || missing > 0; }
};

struct Gang;
struct GangGroup;

// The gangs of one workload.
struct WorkloadGangs {
  std::map<std::string, Gang> gangs;  // By key.
  std::set<PodId> unseen;             // Members without a rank that only calls have shown.
  std::set<std::string> doubted;      // Keys of the gangs that have waited for `unseen` to empty.
};

struct Gang {
  GangId id{};
  std::string ns;
  // The value of assigned-gang: the workload ID, with "#PART" for every gang after the first.
  std::string key;
  std::string workload_id;  // Names the workload, which may have several gangs.
  int part = 0;
  bool is_further = false;  // Its workload had another gang before it.
  std::string name;
  // The key of the elastic set, if any, in which the gang is ordered by name as it has no index.
  std::string listed_in;
  const GangGroup* group = nullptr;
  const WorkloadGangs* relatives = nullptr;
  Pods members;  // Live, oldest first.
  Pods succeeded;
  int counted = 0;  // Members and succeeded pods, without companions.
  // Why pods are missing; empty until that is known. Absent if no controller can be asked.
  std::optional<std::string> holdup;
  GangSummary summary;
  bool stale = true;  // The summary is out of date.

  [[nodiscard]] bool started() const { return !summary.bound.empty(); }
  // A call from kube-scheduler can be ahead of the watch, or far behind it. A pod that only a call
  // has shown may then replace a member whose end we have yet to see, so that the workload seems to
  // have more gangs than it has. So if a workload has several gangs, none starts until the watch
  // has shown all their pods, bound ones included.
  [[nodiscard]] bool in_doubt() const {
    return !started() && !relatives->unseen.empty() && (is_further || relatives->gangs.size() > 1);
  }
};

// Gangs of one kind that a set lacks.
struct Vacancy {
  const workload::Role* role = nullptr;  // Null unless the set is a JobSet with several roles.
  int gangs = 0;
  int pods_done = 0;  // Pods of each gang that have succeeded, and need no room again.

  [[nodiscard]] bool cannot_be_filled() const {
    return role != nullptr && !role->fills_its_gangs();
  }
  [[nodiscard]] bool is_for(const GangSpec& spec) const {
    return role == nullptr || role->name == spec.role;
  }
};

// A summary of a group's gangs.
struct GroupSummary {
  std::vector<const Gang*> active;  // The gangs with live members, without surplus gangs.
  int size = 1;                     // In gangs. For an elastic set, its minimum.
  std::string elastic_set;          // The key of the elastic set that the group is in, if any.
  int gangs_missing = 0;
  std::vector<Vacancy> vacancies;                  // The missing gangs.
  std::shared_ptr<const workload::Layout> layout;  // Owns the roles that `vacancies` points to.
  Backing set_backing = Backing::kEnough;          // For the missing gangs.
  Backing backing = Backing::kEnough;              // For all that the group lacks.
  bool started = false;
  bool together = true;
  bool may_preempt = true;
  Priorities priorities;
  Time created;
  Time started_at = Time::max();  // The earliest start among the members that are still bound.
  Terms terms;
  std::string lenders;  // Whose held room the group was lent. See keys::kLenders.
  // NAMESPACE/NAME, which the group shares with the replacement that its controller creates.
  std::string workload_key;
  bool has_peers = false;  // Groups that run beside this one may share the key too, as replicas do.
  std::optional<Reason> disagreement;
  std::optional<Reason> incomplete;
};

// What is admitted whole or not at all: a gang, or a gang set. An elastic set is one group of its
// first gangs, as many as its minimum, and a group for each further gang.
struct GangGroup {
  GroupId id{};
  std::string key;
  std::string ns;
  std::string name;
  bool is_set = false;
  bool is_extra = false;  // The group is one further gang of an elastic set.
  std::vector<const Gang*> gangs;
  GroupSummary summary;
  bool changed = true;  // Members have come, gone or changed since the last recount.
  Time changed_at;

  // The first unbound member that passes the test, or null.
  const PodRecord* find_unbound(auto test) const {
    for (const Gang* gang : summary.active) {
      for (const PodRecord* record : gang->summary.unbound) {
        if (test(*record)) return record;
      }
    }
    return nullptr;
  }
  [[nodiscard]] bool has_unbound() const {
    return find_unbound([](const PodRecord&) { return true; }) != nullptr;
  }
  [[nodiscard]] bool evicting() const {
    return std::ranges::any_of(summary.active, [](const Gang* g) { return g->summary.evicting; });
  }
  [[nodiscard]] bool in_doubt() const {
    return std::ranges::any_of(summary.active, &Gang::in_doubt);
  }
  [[nodiscard]] bool lacks_pods() const {
    return summary.gangs_missing > 0 || std::ranges::any_of(summary.active, [](const Gang* g) {
             return g->summary.missing > 0;
           });
  }
  [[nodiscard]] size_t bound_members() const {
    size_t count = 0;
    for (const Gang* gang : gangs) count += gang->summary.bound.size();
    return count;
  }
  // Whether every member exists and is bound.
  [[nodiscard]] bool is_whole() const { return !lacks_pods() && !has_unbound(); }
  // The one topology that all the group's gangs name, not counting head gangs. Empty if there is
  // none.
  [[nodiscard]] std::string topology() const;
  [[nodiscard]] std::string full_name() const { return ns + "/" + name; }
  // When the group will have ended, going by the run time that it declares.
  [[nodiscard]] std::optional<Time> declared_end() const {
    if (!summary.started || !summary.terms.max_runtime) return std::nullopt;
    return summary.started_at + *summary.terms.max_runtime;
  }
};

}  // namespace slicepack::engine
