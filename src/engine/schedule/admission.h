#pragma once

#include <set>

#include "engine/schedule/parts.h"

namespace slicepack::engine {

// Whether a group gets a turn in the pass, or keeps what it has. Its life:
//
//                    its members are not ready
//       blocked <-------------------------------------+
//          |                                          |
//          v          room for all                    |
//       waiting ---------------------> reserved ------+
//        ^   ^   host lost or taken     |  |  |
//        |   +--------------------------+  |  | its members are accepted
//        |                                 |  | (as-created: the first)
//     backing off <------------------------+  v
//                   timeout, or refusals    started: keeps its room, and has a turn for whatever it
//                                           lacks, until no member is bound
//
// Each review derives the state from the members, the ledger, the history and the clock.
class Admission {
 public:
  explicit Admission(ScheduleParts& parts) : parts_(parts), facts_(parts.facts) {}

  // Drops or refits the group's reservations, and queues it if it is unstarted and has none.
  void review(Workload& workload);
  // Queues a started group if it lacks room, or is to be relocated.
  void review_started(Workload& workload);
  // A terminating pod has changed or gone.
  void note_leaving_pod();
  // The group has started or stopped.
  void note_start(const GangGroup& group);

 private:
  void refit_unstarted(const GangGroup& group);
  [[nodiscard]] std::optional<Reason> blocker(Workload& workload);
  [[nodiscard]] std::optional<Reason> lacking_members(Workload& workload) const;
  [[nodiscard]] bool has_predecessors(const Gang& gang) const;

  ScheduleParts& parts_;
  const Facts& facts_;
  std::set<GroupId> behind_predecessors_;
  std::set<GroupId> spare_workers_;  // Only the unstarted ones.
};

}  // namespace slicepack::engine
