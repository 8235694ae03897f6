#pragma once

#include <functional>

#include "engine/schedule/admission.h"
#include "engine/schedule/quota_check.h"
#include "engine/schedule/single_fit.h"

namespace slicepack::engine {

// Decides who gets room. This module gives room as reservations, and knows nothing of how a
// reservation then becomes bindings.
//
// Any change makes the plan stale, and the next pass then gives every waiter its turn. So nothing
// has to say whom a change may help.
class Schedule {
 public:
  explicit Schedule(Workloads& workloads) : parts_(workloads), admission_(parts_) {}

  // The two halves of a group's review. Members that are accepted get bound between them.
  void review(const GangGroup& group);
  void review_started(const GangGroup& group);
  void forget(GroupId group);

  void mark_stale() { is_stale_ = true; }
  // A time that some waiter's turn depends on has come.
  void note_alarm();
  [[nodiscard]] bool needs_pass() const;
  // `deliver` hands out the events that have been published.
  void run_pass(const Gate& gate, const std::function<void()>& deliver);

  // Opens and closes bookings, and brings the quota up to date.
  void recount();
  // Call once the plan has settled. Returns whether the choice has changed.
  bool choose_booked_slices();

  // The settings have changed. Every group must be reviewed.
  void note_new_settings();
  // Another replica leads, or has led: the waiters' holds are that replica's to decide. Every group
  // must be reviewed.
  void hand_over();
  void note_stored_state() { parts_.has_forgotten_holds = false; }
  void note_leaving_pod() { admission_.note_leaving_pod(); }
  // A pod's binding has ended, or is seen. Only then can the pod be evicted.
  void note_possible_victim() { ++parts_.victims_edition; }

  void on(const GroupRecounted& event);
  void on(const RoomFreed& event) { parts_.memo.on(event); }
  void on(const Displaced& event) { parts_.memo.on(event); }
  void on(const NeighbourChanged& event) { parts_.memo.on(event); }
  void on(const DomainFreed& /*event*/) { ++parts_.domains_freed; }
  void on(const FleetChanged& /*event*/) { is_quota_checked_ = false; }
  void on(const SlicesChanged& /*event*/) { ++parts_.slices_edition; }
  void on(const SlotsReserved& event) { parts_.quota.touch(event.group); }
  void on(const Released& event) { parts_.quota.touch(event.group); }
  void on(const BindingEnded& /*event*/) { note_possible_victim(); }
  void on(const BindingDenied& event);
  void on(const DryRunEnded& event) { parts_.facts.context.agenda.review(event.asker); }

  // How a reservation has fared.

  // A member cannot have its planned host. The gang tries elsewhere, and after a few tries its
  // group backs off.
  void note_refusal(const Gang& gang, const why::Refused& refusal);
  void avoid_slice(const GangGroup& group, const Slice& slice);
  // A host that was refused to a member is now open to it.
  void note_acceptance(const GangGroup& group);
  void note_refusals_expired(const GangGroup& group);
  // The group has not started in time. Without a cause, it only lacks members.
  void note_timeout(const GangGroup& group, const std::optional<why::TimedOut>& cause);

  // Where a pod without a gang fits. The loads of the owners in `gone` do not count.
  [[nodiscard]] SingleFit fit_of(const PodRecord& single, Owners gone = {}) const;

  [[nodiscard]] const Workloads& workloads() const { return parts_.workloads; }
  [[nodiscard]] const Hazards& hazards() const { return parts_.hazards; }
  [[nodiscard]] const Bookings& bookings() const { return parts_.bookings; }
  [[nodiscard]] const Queue& queue() const { return parts_.queue; }
  [[nodiscard]] const Quota& quota() const { return parts_.quota; }
  [[nodiscard]] const Chips& overcommitted() const { return quota_check_.overcommitted(); }
  [[nodiscard]] bool is_put_off(GroupId group) const {
    return parts_.budget.is_put_off(group) && parts_.queue.of(group).is_queued;
  }

  void check_invariants() const;
  // Throws unless a pass without the memo would leave the plan as it is.
  void check_plan(const Gate& gate);

 private:
  ScheduleParts parts_;
  Admission admission_;
  QuotaCheck quota_check_;
  bool is_stale_ = false;
  bool is_quota_checked_ = false;
  Time refreshed_at_;
  uint64_t lowest_priorities_ = 0;  // As the last pass saw them.
};

}  // namespace slicepack::engine
