#pragma once

#include <algorithm>
#include <map>
#include <memory>
#include <optional>
#include <ranges>
#include <string>
#include <vector>

#include "engine/cache/pod_record.h"
#include "engine/core/ids.h"
#include "placement/reason.h"

// The records of the gangs room. Only Roster writes them.
namespace slicepack::engine {

// What a gang's members must agree on.
struct GangSpec {
  int size = 0;
  bool size_stated = false;
  std::vector<std::string> topologies;
  bool sub_slice = false;
  std::map<std::string, Strategy> strategies;
  std::shared_ptr<const std::vector<Selector::Term>> bundles;

  bool operator==(const GangSpec&) const = default;
};

// A count of a gang's members, taken again whenever they change.
struct GangSummary {
  GangSpec spec;
  const PodRecord* lead = nullptr;   // The member that speaks for the gang, and models stand-ins.
  const PodRecord* first = nullptr;  // The one that gets the events.
  Pods bound;
  Pods unbound;     // Without the surplus.
  int present = 0;  // Live, companions and surplus left out.
  int missing = 0;  // Neither live nor succeeded.
  bool as_created = false;
  bool pinned = false;  // Some member is, so those to come will be too.
  bool evicting = false;
  bool may_preempt = true;
  int32_t top_priority = INT32_MIN;
  int32_t least_priority = INT32_MAX;
  Terms terms;  // As far as its members agree.
  Time started_at = Time::max();
  std::string lenders;
  std::optional<Reason> disagreement;

  [[nodiscard]] bool lacks_members() const { return !unbound.empty() || missing > 0; }
};

struct GangGroup;

struct Gang {
  GangId id{};
  std::string ns;
  std::string key;     // The value of assigned-gang: its family, and "#PART" after the first.
  std::string family;  // Names the workload, which may have several gangs.
  int part = 0;
  bool is_further = false;  // Its workload had another gang before it.
  std::string name;
  const GangGroup* group = nullptr;
  const std::map<std::string, Gang>* siblings = nullptr;  // All its family, by key.
  Pods members;                                           // Live, oldest first.
  Pods succeeded;
  int counted = 0;  // Members and succeeded pods, without companions.
  // Why pods are missing; empty until that is known. Absent if no controller can be asked.
  std::optional<std::string> holdup;
  GangSummary summary;
  bool stale = true;  // The summary is out of date.

  [[nodiscard]] bool started() const { return !summary.bound.empty(); }
  // A call can be ahead of the watch, or far behind it. A pod that was dealt into a further gang
  // may then be the replacement for a member whose end we have yet to see, and that gang should not
  // exist. For a gang that lacks members, such a pod anywhere in its family is enough.
  [[nodiscard]] bool in_doubt() const {
    if (!is_further || started()) return false;
    const auto has_unseen_pod = [](const Gang& gang) {
      return std::ranges::any_of(gang.members, [](const PodRecord* pod) {
        return !pod->membership->part && pod->pending && !pod->pending->confirmed;
      });
    };
    return has_unseen_pod(*this) ||
           (summary.missing > 0 &&
            std::ranges::any_of(*siblings | std::views::values, has_unseen_pod));
  }
};

// A count of a group's gangs.
struct GroupSummary {
  std::vector<const Gang*> active;  // Those with live members, without the surplus.
  int size = 1;
  int gangs_missing = 0;
  bool started = false;
  bool together = true;
  bool may_preempt = true;
  int32_t top_priority = INT32_MIN;
  int32_t least_priority = INT32_MAX;
  Time created;
  Time started_at = Time::max();  // That of its first member that is still bound.
  Terms terms;
  std::string lenders;  // Whose held room it was lent. See keys::kLenders.
  // NAMESPACE/NAME, which the group shares with whatever its controller replaces it by.
  std::string lineage;
  bool has_peers = false;  // Groups that run beside it may share that too, as replicas do.
  std::optional<Reason> disagreement;
  std::optional<Reason> incomplete;
};

// What is admitted whole or not at all: a gang, or a gang set.
struct GangGroup {
  GroupId id{};
  std::string key;
  std::string ns;
  std::string name;
  bool is_set = false;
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
  [[nodiscard]] std::string full_name() const { return ns + "/" + name; }
  // When it will have ended, by its own word.
  [[nodiscard]] std::optional<Time> declared_end() const {
    if (!summary.started || !summary.terms.max_runtime) return std::nullopt;
    return summary.started_at + *summary.terms.max_runtime;
  }
};

}  // namespace slicepack::engine
