#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "engine/workloads/facts.h"
#include "engine/workloads/workload.h"

namespace slicepack::engine {

// A workload between two sets of pods. Its room, if it has any, is the hold with the same id.
struct Restart : state::Restart {
  Time began;
  std::optional<GroupId> replacement;
  std::shared_ptr<const Request> successor;  // See Run::successor.

  // False for an evicted workload, which keeps only its place in the queue.
  [[nodiscard]] bool counts_as_running() const { return seniority.started_at.has_value(); }
};

// Carries a workload's room and seniority from one set of pods to the next.
//
// When a started group loses its last bound member, and its owner still asks for the pods, its room
// is held until the replacement (a group of the same workload) starts, or until restartGrace after
// the old pods have gone and the owner's own back-off is over. Its age lasts for as long as the
// owner asks. Where the owner cannot be read, only a failed member shows that new pods will come.
//
// This needs no write, so a replica on standby follows along, and can take over in the gap.
class Restarts {
 public:
  Restarts(const Facts& facts, WorkloadTable& workloads) : facts_(facts), workloads_(workloads) {}

  void on(const MemberLeft& event);
  void on(const WorkloadChanged& event);
  // One of our pods has just failed or been evicted, in a gang or not.
  void note_failure(const PodRecord& record);
  // The pod is about to be removed, as a fresh list lacks it.
  void note_unlisted(const PodRecord& record) { unlisted_ = record.id; }
  // Call early in the group's review, before any room that the group has left is given out.
  void review(Workload& workload);
  void forget(Workload& workload);

  // These pods of a started group are about to be evicted, and their replacements get this room.
  void begin_move(const Workload& workload, const Pods& pods, Hold hold);
  // Replaces the restart's room with `hold`.
  void move(HoldId id, Hold hold);
  // The restart's room has gone to someone else, which counts as an eviction.
  void lose_room(HoldId id);
  void end(HoldId id);
  // Ends a restart whose room its own started group has reserved.
  void take_over(HoldId id, Workload& started);
  // Runs at the restart's alarm. Ends the restart or its hold if due, or sets the next alarm.
  void check(HoldId id);

  [[nodiscard]] const std::map<HoldId, Restart>& all() const { return restarts_; }
  // Whether the restart's room is for this group: its replacement, or a set that runs on.
  [[nodiscard]] bool is_for(HoldId id, const Workload& workload) const;
  [[nodiscard]] bool is_returning(const Workload& workload) const;

  [[nodiscard]] std::vector<state::Restart> stored() const;
  // The workloads must have their stored history and runs. `stopped` are the stored groups that
  // were running, and no longer are.
  void restore(const state::State& stored, std::span<const state::Group* const> stopped);

  // For a group that was running, and still is: finds the members that it lost while this process
  // was not watching.
  void recall_losses(Workload& workload, const state::Group& stored) const;

  // Keeps the age of a waiter whose pods have all gone, and which has no restart to do that.
  void keep_age(state::Key group, const std::string& workload, const WorkloadOwner& owner,
                const state::Seniority& seniority);

  void check_invariants() const;

 private:
  void start(Workload& workload);
  void stop(Workload& workload);
  HoldId begin(state::Restart record, std::optional<Hold> hold);
  void give_up(HoldId id);
  void resume(const state::Group& stopped);
  void inherit(Workload& workload);
  void disinherit(Workload& workload);
  void review_waiting(const std::string& workload);
  [[nodiscard]] bool has_failed(const PodRecord& leaver, Time started_at) const;
  [[nodiscard]] Losses losses_since(const state::Group& stored, size_t running) const;
  [[nodiscard]] bool is_replaced(const Workload& stopped) const;
  [[nodiscard]] bool is_draining(const std::string& uid) const;
  // Whether the owner still asks for the pods. Nothing if the owner cannot be read.
  [[nodiscard]] std::optional<bool> is_asked_for(const std::optional<WorkloadOwner>& owner,
                                                 const std::string& workload) const;
  [[nodiscard]] bool will_return(const Losses& losses, const std::string& workload,
                                 Duration grace) const;
  [[nodiscard]] Time end_of_grace(const Restart& restart) const;
  [[nodiscard]] int running_in(const std::string& workload) const;

  const Facts& facts_;
  WorkloadTable& workloads_;
  std::map<HoldId, Restart> restarts_;
  std::map<std::string, std::set<GroupId>> groups_;  // By workload key.
  Table<GroupId, std::string> listed_as_;
  std::map<std::string, Time> failed_owners_;  // When a pod of each last failed, or was evicted.
  PodId unlisted_{};
};

}  // namespace slicepack::engine
