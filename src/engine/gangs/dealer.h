#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "engine/gangs/pins.h"
#include "engine/gangs/roster.h"

namespace slicepack::engine {

using GangTest = std::function<bool(const Gang&)>;

// Decides which gang each pod is in. A pod with a rank names its own gang. Pods without a rank,
// such as a Deployment's, are dealt like cards: vacancies first, oldest pods first. A pinned pod
// joins the pods that are pinned to the same slice.
class Dealer {
 public:
  Dealer(Roster& roster, const Fleet& fleet) : roster_(roster), pins_(fleet) {}

  // Puts one of our pods where it now belongs. `assigned` is a bound pod's assigned-gang
  // annotation. `changed` says that the pod's role or intent is new.
  void enrol(const PodRecord& record, const std::string& assigned, bool changed);
  void withdraw(const PodRecord& record);

  // Makes the next deal look for pods that would be better placed in another of the workload's
  // gangs.
  void deal_again(const Gang& gang);
  // The gang may have lost the room for which it kept its pods.
  void reconsider(const Gang& gang);
  [[nodiscard]] bool has_work() const {
    return !undealt_.empty() || !by_workload_.empty() || pins_.stale();
  }
  // A complete gang keeps its pods if `has_room` holds for it.
  void deal(const GangTest& has_room);

  void check_invariants() const { pins_.check_invariants(); }

 private:
  // What one deal remembers of a workload's gangs, so that each pod need not look at all of them.
  struct Openings {
    int size = -1;  // `gangs` has the gangs with fewer members than this.
    std::vector<const Gang*> gangs;
    int unused_part = 0;  // No lower part is unused.
  };

  [[nodiscard]] const Gang* vacancy_for(const std::vector<const Gang*>& gangs,
                                        const PodRecord& record, const Gang* other_than) const;
  // Returns whether the pod has a gang now.
  bool deal_one(const PodRecord& record, Openings& openings, bool only_to_started);
  void withdraw_pinned(const Gang& gang);
  void move(const PodRecord& record, const Gang& gang);
  bool give_up_pod(const std::vector<const Gang*>& receivers, const Gang& donor);
  void join(const PodRecord& record, const Gang& gang);
  void close_gaps(const Roster::GangsByKey& siblings, const GangTest& has_room);
  [[nodiscard]] bool sort_by_age(const Roster::GangsByKey& siblings, const GangTest& has_room);
  void exchange_rejected(const Roster::GangsByKey& siblings);

  Roster& roster_;
  Pins pins_;
  std::map<PodId, const PodRecord*> undealt_;
  std::set<std::string> by_workload_;  // Workloads to deal again, by qualified_id.
  // Workloads whose pods are not dealt by age, because gangs with room keep theirs.
  std::set<std::string> unsorted_;
};

}  // namespace slicepack::engine
