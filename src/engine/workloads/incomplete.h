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
  // The workload's new pods would only take the room back, and lack the same pods again. So while
  // they are incomplete they first rest for one timeout, and then for a day take only free room. So
  // does a further gang with which its elastic set would still be below its minimum.
  [[nodiscard]] bool must_rest(const GangGroup& group) const;
  [[nodiscard]] bool is_distrusted(const GangGroup& group) const;

  // Within that day. Whole or not, it leaves the room that others have cleared to them.
  [[nodiscard]] bool was_evicted(const GangGroup& group) const;

  // Those that have kept empty room for long enough to be named to waiters.
  [[nodiscard]] const std::set<GroupId>& named() const { return named_; }

  // When each workload was last evicted for this.
  std::map<state::Key, Time> evicted_at;
  // When it was last refused, if that had kept it incomplete. New pods end a back-off, as their
  // user may have mended them, but those that follow our own eviction would only evict in vain.
  std::map<state::Key, Time> refused_at;

 private:
  [[nodiscard]] bool is_within(const GangGroup& group, Duration beyond_timeout) const;

  const Facts& facts_;
  const WorkloadTable& workloads_;
  std::set<GroupId> named_;
  std::set<GroupId> past_timeout_;
};

}  // namespace slicepack::engine
