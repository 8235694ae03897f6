#pragma once

#include <optional>
#include <set>

#include "engine/policy/round.h"
#include "engine/policy/single_fit.h"

namespace slicepack::engine {

// Who gets room: the queue, teams, preemption, holds and their guests, repair, and back-off. It
// gives room as reservations, and knows nothing of how a reservation then becomes bindings.
class Policy {
 public:
  explicit Policy(PolicyRooms rooms) : parts_(rooms), admission_(parts_) {}

  // The two halves of a group's review. Members that are accepted get bound between them.
  void review(const GangGroup& group) { admission_.review(group); }
  void review_started(const GangGroup& group) { admission_.review_started(group); }
  void forget(GroupId group);

  [[nodiscard]] bool needs_round() const {
    return parts_.queue.needs_round() || parts_.teams.is_stale() || parts_.pacer.is_turn_due();
  }
  void begin_round(const Gate& gate);
  // Returns whether the round goes on. Its events must be delivered before the next call.
  bool advance_round();

  void on(const CatalogChanged& event);
  void on(const LikenessChanged& event);
  void on(const FormingFailed& event);
  void on(const MemberLeft& event) { parts_.restarts.on(event); }
  void on(const GangLeft& event);
  void on(const GroupRecounted& event);
  void on(const RoomFreed& event) { parts_.queue.note_freed(event.host); }
  void on(const DomainFreed& /*event*/) { parts_.queue.note({.freed = {.all = true}}); }
  void on(const NeighbourChanged& event) { parts_.queue.note_neighbour(event.pod); }
  void on(const FleetChanged& event);
  void on(const SlotsReserved& event) { parts_.teams.touch(event.group); }
  void on(const Displaced& event);
  void on(const Released& event);
  void on(const BindingEnded& event);
  void on(const BindingRefused& event);
  void on(const DryRunEnded& event);
  void on(const DenialEnded& /*event*/) { parts_.queue.note_new_victim(); }
  void note_leaving_pod() { admission_.note_leaving_pod(); }
  void note_failure(const PodRecord& record) { parts_.restarts.note_failure(record); }
  // Alarms.
  void wake(GroupId group);
  void check(HoldId hold) { parts_.restarts.check(hold); }
  void note_owner(HoldId hold, OwnerState state) { parts_.restarts.note_owner(hold, state); }

  // How a reservation has fared.

  // A member cannot have its planned host. The gang tries elsewhere, and after a few tries its
  // group backs off.
  void note_refusal(const Gang& gang, why::Refused refusal);
  void avoid_slice(GroupId group, const Slice& slice) { parts_.backoffs.avoid(group, slice.key); }
  // A host that was refused to a member is now open to it.
  void note_acceptance(GroupId group);
  void note_refusals_expired(GroupId group);
  // The group has not started in time. Without a cause, it only lacks members.
  void note_timeout(const GangGroup& group, std::optional<why::TimedOut> cause);
  // A member is now vetted, which may be all that a preemption was waiting for.
  void note_vetted(const GangGroup& group);
  void replan(GroupId group) { parts_.queue.replan(group); }
  void retry_gated();

  // The loads of the owners in `gone` do not count.
  [[nodiscard]] SingleFit fit_of(const PodRecord& single, Owners gone = {}) const;
  [[nodiscard]] const Queue& queue() const { return parts_.queue; }
  [[nodiscard]] const Backoff& backoff(GroupId group) const { return parts_.backoffs.of(group); }
  [[nodiscard]] const Holds& holds() const { return parts_.holds; }
  [[nodiscard]] const Repair& repair() const { return parts_.repair; }
  [[nodiscard]] const Lending& lending() const { return parts_.lending; }
  [[nodiscard]] const Teams& teams() const { return parts_.teams; }
  [[nodiscard]] const Standings& standings() const { return parts_.standings; }
  [[nodiscard]] const Incomplete& incomplete() const { return parts_.incomplete; }
  [[nodiscard]] bool is_put_off(GroupId group) const {
    return parts_.pacer.is_put_off(group) && parts_.queue.of(group).key;
  }
  // Whether it waits, and has too few of its pods to evict or hold room.
  [[nodiscard]] bool is_unbacked(const GangGroup& group) const {
    const auto& request = parts_.queue.of(group.id).request;
    return request && !is_backed(group, *request);
  }

  void check_invariants() const;

 private:
  void draft_again(GroupId group);

  PolicyParts parts_;
  Admission admission_;
  std::optional<Round> round_;
  std::set<GroupId> gated_;
};

}  // namespace slicepack::engine
