#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "engine/core/changed_hosts.h"
#include "engine/core/changed_pods.h"
#include "engine/core/context.h"
#include "engine/core/table.h"
#include "engine/policy/precedence.h"
#include "engine/policy/standings.h"
#include "placement/request.h"

namespace slicepack::engine {

// A reason with its stable text. Groups that wait for the same thing share one.
struct WaitReason {
  Reason reason;
  std::optional<why::PodInTheWay> blocker;
  std::string text;
};
using WaitReasonPtr = std::shared_ptr<const WaitReason>;

WaitReasonPtr wait_reason(Reason reason, std::optional<why::PodInTheWay> blocker = std::nullopt);

// What is known of a group that lacks room, or that may not have any.
struct Waiter {
  // Its age in the queue.
  struct Place {
    Time created;
    GroupId arrival{};
  };

  const GangGroup* group = nullptr;
  std::optional<QueueKey> key;             // While it is in the queue.
  std::shared_ptr<const Request> request;  // While it is there unstarted; shared with its like.
  bool needs_plan = false;
  Time plan_not_before;
  std::optional<Time> queued_at;  // Set if it has the place of a workload that has restarted.
  std::optional<Place> traded;    // Set if it has swapped places with another.
  WaitReasonPtr reason;           // Null while all is well.
};

// What has happened since the last round.
struct QueueNews {
  ChangedHosts freed;
  ChangedPods neighbours;
  bool fleet_changed = false;  // A node or a permanent load, on a host that is among those freed.
  bool hold_ended = false;     // One against starvation, so another waiter may have its turn.
};

// The groups that wait for room, in order, and what has changed since they were last planned.
class Queue {
 public:
  using Line = std::map<QueueKey, const Waiter*>;

  Queue(Context& context, const Standings& standings) : context_(context), standings_(standings) {}

  // Puts the group in its place. An unstarted one needs a request too.
  void enqueue(const GangGroup& group);
  void set_request(GroupId group, Request request);
  void dequeue(GroupId group);
  // Takes effect when the group is next enqueued.
  void backdate(GroupId group, std::optional<Time> to) { waiters_[group].queued_at = to; }
  void trade(GroupId group, std::optional<Waiter::Place> place) { waiters_[group].traded = place; }
  void forget(GroupId group) { waiters_.erase(group); }

  // The group is planned in the next round, whatever room has changed.
  void replan(GroupId group);
  // The same, but it is left to the group's review to ask for a round.
  void invalidate_plan(GroupId group);
  void invalidate_request(GroupId group);
  void note_planned(GroupId group) { waiters_[group].needs_plan = false; }
  void pause_planning(GroupId group, Time until) { waiters_[group].plan_not_before = until; }

  // For a review of the group, which ends with a look at what to announce.
  void set_reason(GroupId group, WaitReasonPtr reason);
  // For a round. It says so if the text is new.
  void report_reason(const GangGroup& group, WaitReasonPtr reason);

  void note_freed(HostId host) { news_.freed.add(host); }
  void note(const QueueNews& news);
  // Some group may now be a victim that was none.
  void note_new_victim() { news_.freed.all = true; }
  void note_neighbour(const FootprintPtr& pod) {
    if (!line_.empty()) news_.neighbours.add(pod);
  }
  [[nodiscard]] bool has_freed_room() const { return !news_.freed.empty() || news_.fleet_changed; }
  [[nodiscard]] bool needs_round() const {
    return wants_round_ || has_freed_room() || !news_.neighbours.empty();
  }
  void ask_for_round() { wants_round_ = true; }
  QueueNews begin_round();

  [[nodiscard]] const Waiter& of(GroupId group) const { return waiters_.get(group); }
  [[nodiscard]] QueueKey key_of(const GangGroup& group) const;
  // When the waiter may begin to hold room. One within its team's guarantee need not wait.
  [[nodiscard]] Time starves_at(const GangGroup& group) const;
  [[nodiscard]] const Line& line() const { return line_; }

  void check_invariants() const;

 private:
  Context& context_;
  const Standings& standings_;
  Table<GroupId, Waiter> waiters_;
  Line line_;
  QueueNews news_;
  bool wants_round_ = false;
};

}  // namespace slicepack::engine
