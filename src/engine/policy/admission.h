#pragma once

#include <optional>
#include <set>

#include "engine/policy/parts.h"

// Whether a group may wait for room, or keep what it has. Its life:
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
//                   timeout, or refusals    started: keeps its slices, and goes first in the
//                                           queue for whatever it lacks, until no member is bound
//
// None of this is stored: each review derives it from the members, the ledger and the clock.
namespace slicepack::engine {

class Admission {
 public:
  explicit Admission(PolicyParts& parts) : parts_(parts), rooms_(parts.rooms) {}

  // Drops or refits the group's reservations, and queues it if it is unstarted and has none.
  void review(const GangGroup& group);
  // Queues a started group if it lacks room, or is to be moved.
  void review_started(const GangGroup& group);

  // Lets go of everything, and stays out of the queue for a while. The cause must be set.
  void back_off(const GangGroup& group);
  // A terminating pod has changed or gone.
  void note_leaving_pod();

 private:
  void review_room(const GangGroup& group);
  void refit_unstarted(const GangGroup& group);
  [[nodiscard]] std::optional<Reason> blocker(const GangGroup& group);
  [[nodiscard]] bool has_predecessors(const Gang& gang) const;
  [[nodiscard]] bool lacks_room(const GangGroup& group) const;
  void stand_aside(const GangGroup& group, std::optional<Reason> reason);

  PolicyParts& parts_;
  const PolicyRooms& rooms_;
  std::set<GroupId> behind_predecessors_;
};

}  // namespace slicepack::engine
