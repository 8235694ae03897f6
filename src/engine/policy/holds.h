#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "engine/policy/queue.h"
#include "engine/policy/rooms.h"

namespace slicepack::engine {

enum class HoldKind { kStarvation, kPreemption, kRelocation, kRestart };

// Such a hold is for pods that do not exist yet, and Restarts ends it.
inline bool outlives_group(HoldKind kind) {
  return kind == HoldKind::kRelocation || kind == HoldKind::kRestart;
}

// Room kept for a waiter as it frees up. Unlike a reservation it plans no pod: the waiter stays in
// the queue, and takes whichever room is there first.
struct Hold {
  HoldKind kind = HoldKind::kStarvation;
  QueueKey key;                     // The waiter's, when the hold was chosen.
  std::string name;                 // NAMESPACE/NAME of the group.
  std::string lineage;              // As in GroupSummary.
  std::vector<HostId> hosts;        // Sorted.
  std::vector<std::string> slices;  // Names, if it comes from a plan.
  bool disturbed = false;           // It may no longer lead to a start, so it must be chosen again.
  bool tentative = false;           // For a relocation that awaits its dry run.
  Time since;
  uint64_t pass = 0;               // In which it was chosen.
  bool lends = false;              // Against starvation, for a waiter that could evict guests.
  std::vector<OwnerId> waits_for;  // Those in its way that the waiter cannot evict.
};

bool belongs_to(const Hold& hold, const GangGroup& group);

// Who has a hold, and who may pass it. The ledger keeps the room itself.
class Holds {
 public:
  Holds(const PolicyRooms& rooms, Queue& queue, const Standings& standings)
      : rooms_(rooms), queue_(queue), standings_(standings) {}

  // Keeps the placement's room for a queued group, in place of any hold that it has. A relocation's
  // hold, which a move has too, is apart from that: it outlives the evicted pods, and their group.
  HoldId take(const GangGroup& group, HoldKind kind, const Request& request,
              const Placement& placement);
  HoldId take_tentatively(const GangGroup& group, const Request& request,
                          const Placement& placement);
  // For a group that has stopped. No hold is made if none of its hosts is left.
  HoldId take_for_restart(const GangGroup& group, std::string lineage, QueueKey key,
                          const HeldRoom& room);
  // Any that does not outlive it.
  void drop(GroupId group);
  void drop(HoldId id);
  // The group has its room. A restart's hold stays until the group starts, as that may yet fail.
  void drop_all(const GangGroup& group);

  // For a group whose reservation is taken by force. The room is no longer its own to return to.
  void drop_restarts(const GangGroup& group);
  void disturb(GroupId group);
  void open_to_guests(HoldId id, std::vector<OwnerId> waits_for);
  // The group's place in the queue, or its standing, has changed.
  void follow(const GangGroup& group);
  // For a hold that has outlived its group.
  void set_share(HoldId id, Share share) { holds_.at(id).key.contender.share = share; }
  void on(const Displaced& event);

  // Any that does not outlive it; null if none.
  [[nodiscard]] const Hold* of(GroupId group) const;
  // A hold is chosen once in a pass, unless it is disturbed. Choosing it frees room, which brings
  // another round, and two holds that each prefer the other's room would trade places for ever.
  [[nodiscard]] bool is_fresh(const Hold& hold) const {
    return !hold.disturbed && hold.pass == rooms_.context.pass();
  }
  [[nodiscard]] bool has_any(const GangGroup& group) const;
  // Changes whenever a hold comes or goes whose chips count as its team's.
  [[nodiscard]] uint64_t edition() const { return edition_; }
  [[nodiscard]] const std::map<HoldId, Hold>& all() const { return holds_; }

  // The holds that do not bind a queued group: its own, and those of groups behind it. Room that
  // was freed by eviction yields only to one that may displace its holder.
  [[nodiscard]] Owners passed_by(const GangGroup& group) const;
  // The same for a single pod. Both include the nominated pods that they outrank.
  [[nodiscard]] Owners passed_by(Contender pod) const;
  // A plan within the room that is held for the group's lineage. As if it had kept running, only a
  // higher priority's wait for that room stands in its way.
  [[nodiscard]] std::optional<Placement> plan_return(const GangGroup& group,
                                                     const Request& request) const;
  // A plan within room that a group had reserved a moment ago. No hold stands in its way.
  [[nodiscard]] std::optional<Placement> plan_again(const Request& request,
                                                    const std::set<HostId>& room) const;

  void check_invariants() const;

 private:
  [[nodiscard]] std::optional<Placement> plan_within(const Request& request,
                                                     std::set<const Host*, ByName> own,
                                                     const Owners& passed) const;

  const PolicyRooms& rooms_;
  Queue& queue_;
  const Standings& standings_;
  uint64_t edition_ = 0;
  std::map<HoldId, Hold> holds_;
  Table<GroupId, HoldId> by_group_;
};

}  // namespace slicepack::engine
