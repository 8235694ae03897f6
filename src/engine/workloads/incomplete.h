#pragma once

#include <map>
#include <optional>
#include <set>

#include "engine/workloads/facts.h"
#include "engine/workloads/workload.h"

namespace slicepack::engine {

// Started groups that are not whole, or have stopped. After incompleteTimeout, any waiter may evict
// one that cannot be completed.
class Incomplete {
 public:
  Incomplete(const Facts& facts, const WorkloadTable& workloads)
      : facts_(facts), workloads_(workloads) {}

  void review(Workload& workload);
  void forget(GroupId group);
  void note_eviction(const GangGroup& group);

  [[nodiscard]] bool is_overdue(const GangGroup& group) const;
  [[nodiscard]] bool any_overdue() const { return !past_timeout_.empty(); }
  // After such an eviction, the workload's new pods would only take the room back and lack the same
  // pods again. So while they are incomplete they get no room for one timeout (must_rest), and then
  // for a day only free room (is_distrusted). An extra gang is distrusted too if its elastic set
  // would stay below the minimum even with it.
  [[nodiscard]] bool must_rest(const GangGroup& group) const;
  [[nodiscard]] bool is_distrusted(const GangGroup& group) const;

  // Whether the workload was evicted as incomplete within the last day plus one timeout. Whole or
  // not, the group then takes no room that others have cleared.
  [[nodiscard]] bool was_evicted(const GangGroup& group) const;

  // The groups that have kept empty room for long enough to be named in waiters' reasons.
  [[nodiscard]] const std::set<GroupId>& named() const { return named_; }

  // When each workload was last evicted for being incomplete.
  std::map<state::Key, Time> evicted_at;
  // When each workload was last refused, if the refusal had kept it incomplete. New pods end a
  // back-off, as their user may have mended them, but the pods that follow our own eviction would
  // only evict in vain.
  std::map<state::Key, Time> refused_at;
  Time restored_at;  // When this process last took over the stored state.

 private:
  [[nodiscard]] bool is_within(const GangGroup& group, Duration beyond_timeout) const;

  const Facts& facts_;
  const WorkloadTable& workloads_;
  std::set<GroupId> named_;
  std::set<GroupId> past_timeout_;
};

}  // namespace slicepack::engine
