#pragma once

#include <unordered_set>

#include "engine/handoff/refusals.h"
#include "engine/handoff/waves.h"
#include "engine/schedule/gate.h"

namespace slicepack::engine {

// Holds members' bind calls until kube-scheduler has accepted them all. Each call takes a
// connection, so the barrier is also the gate that keeps schedule from reserving for more members
// than there are connections.
class Barrier final : public Gate {
 public:
  Barrier(const HandoffModules& modules, const Pace& pace, const BindCalls& calls,
          const Permits& permits, const Refusals& refusals, const Waves& waves)
      : modules_(modules),
        pace_(pace),
        calls_(calls),
        permits_(permits),
        refusals_(refusals),
        waves_(waves) {}

  [[nodiscard]] int demand_of(const GangGroup& group, size_t members) const override;
  [[nodiscard]] std::optional<Reason> objection(int demand) const override;
  [[nodiscard]] bool could_pass(int demand) const override {
    return demand <= modules_.config().barrier_capacity;
  }

  // Accepts the members whose bind calls wait: all at once when the last call has come, or each as
  // it comes if the group has started or starts as-created. Returns whether any were accepted. An
  // unstarted group that makes no progress times out.
  bool review(const GangGroup& group);

  // The member's bind call has come.
  void note_arrival(PodId member, GroupId group);
  void forget(PodId member) { arrived_.erase(member); }
  void on(const Reserved& event);
  void on(const Released& event);
  void on(const PathChanged& event) { groups_[event.group->id].progress_at = modules_.now(); }
  void on(const GroupRecounted& event);
  void forget(GroupId group) { groups_.erase(group); }

  void check_invariants() const;

 private:
  // An unstarted group's progress from its reservation to its start.
  struct Assembly {
    int connections = 0;
    Time progress_at;
    Time released_at;
    bool forming = false;  // The group's Slice is being formed, which has its own timeout.
  };

  [[nodiscard]] bool is_ready(const PodRecord& member) const;
  [[nodiscard]] bool may_start(const GangGroup& group) const;
  void check_timeout(const GangGroup& group);
  [[nodiscard]] std::optional<why::TimedOut> timeout_cause(const GangGroup& group) const;
  void give_back_connections(GroupId group);

  const HandoffModules& modules_;
  const Pace& pace_;
  const BindCalls& calls_;
  const Permits& permits_;
  const Refusals& refusals_;
  const Waves& waves_;
  Table<GroupId, Assembly> groups_;
  std::unordered_set<PodId> arrived_;  // Members that have had a bind call for their present slot.
  int connections_ = 0;
};

}  // namespace slicepack::engine
