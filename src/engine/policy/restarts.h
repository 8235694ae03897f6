#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "engine/policy/holds.h"

namespace slicepack::engine {

// Keeps the room, and the place in line, of a workload that is between two sets of pods.
//
// When a started group loses its last bound member, its room is held at once and its owner is read.
// The hold ends when the owner has ended, when an heir (a group of the same lineage) starts, or
// restartGrace after the old pods have gone. Where the owner cannot be read, only a failed member
// shows that a restart is to come.
//
// This needs no write, so a replica on standby follows along, and can take over in the gap.
class Restarts {
 public:
  Restarts(const PolicyRooms& rooms, Queue& queue, Holds& holds)
      : rooms_(rooms), queue_(queue), holds_(holds) {}

  void on(const MemberLeft& event);
  void on(const Displaced& event);
  void on(const BindingRefused& event);
  // One of our pods has just failed, in a gang or not.
  void note_failure(const PodRecord& record);
  // Comes first in the group's review: before any room that it has left is given out.
  void review(const GangGroup& group);
  void forget(GroupId group);

  // These pods of the group are about to be evicted, and the hold is to last until their
  // replacements come.
  void await_relocated(const GangGroup& group, const Pods& pods, HoldId hold);

  // The hold's alarm.
  void check(HoldId hold);
  void note_owner(HoldId hold, OwnerState state);

  void check_invariants() const;

 private:
  // What a started group has lost since it was last whole.
  struct Losses {
    Time first_at;
    std::optional<WorkloadOwner> owner;  // Of the last member to go.
    std::vector<std::string> pods;       // UIDs of those that may still be terminating.
    bool failed = false;
    bool preempted = false;
  };

  // What is remembered of a group, as its summary goes with its last member.
  struct Run {
    std::string lineage;
    bool has_peers = false;
    std::optional<Time> started_at;
    std::optional<QueueKey> place;  // The best that it has had, as a waiter.
    std::optional<Losses> losses;
    std::optional<HeldRoom> room;  // As it was before the latest members left.
  };

  struct Restart {
    std::string lineage;
    Time queued_at;
    Losses losses;
    Duration patience{};
    Time ends;
    std::optional<GroupId> heir;
    bool relocation = false;
    bool draining = false;
    bool asks = false;       // The owner is worth reading.
    bool asking = false;     // A read is under way.
    bool confirmed = false;  // By the owner.
    int checks = 0;
  };

  void enlist(const GangGroup& group, Run& run);
  void delist(GroupId group);
  void note_place(const GangGroup& group, Run& run);
  void review_started(const GangGroup& group, Run& run);
  void stop(const GangGroup& group, Run& run);
  void begin(HoldId hold, const Run& run, Losses losses, Duration patience);
  void end(HoldId hold);
  void inherit(const GangGroup& group);
  void disinherit(GroupId group);
  void review_lineage(const std::string& lineage);

  [[nodiscard]] HeldRoom room_of(const GangGroup& group, const PodRecord& leaver) const;
  [[nodiscard]] bool has_failed(const PodRecord& leaver, Time started_at) const;
  [[nodiscard]] bool is_replaced(GroupId group, const Run& run) const;
  [[nodiscard]] bool is_draining(const std::string& uid) const;
  [[nodiscard]] int running_in(const std::string& lineage) const;

  const PolicyRooms& rooms_;
  Queue& queue_;
  Holds& holds_;
  Table<GroupId, Run> runs_;
  std::map<std::string, std::set<GroupId>> lineages_;
  std::map<HoldId, Restart> restarts_;  // One may outlast its hold, and then keeps only the place.
  Table<GroupId, HoldId> heirs_;
  std::map<std::string, Time> failed_job_sets_;  // When a pod of each last failed.
};

}  // namespace slicepack::engine
