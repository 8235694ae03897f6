#pragma once

#include <span>
#include <string>

#include "engine/handoff/verbs.h"

namespace slicepack::engine {

// The module for everything that exists because of kube-scheduler. It sends each member with a slot
// to its host, and reports when kube-scheduler has accepted the members, or will not.
class Handoff {
  HandoffParts parts_;
  const HandoffModules& modules_ = parts_.modules;

 public:
  explicit Handoff(HandoffModules modules) : parts_(modules) {}

  Verbs verbs{parts_};

  // A new version of a pending pod.
  void put_pod(const PodUpdate& update);
  // The pod is no longer pending. `by_us` says that our own binding bound it.
  void close(const PodRecord& record, bool by_us);
  void forget(GroupId group) {
    parts_.barrier.forget(group);
    parts_.waves.forget(group);
  }
  void note_new_mode();

  // A filter or preempt call has named one of our pending pods.
  void observe_call(const PodRecord& record, std::span<const std::string> offered);
  void abandon(CallId call) { parts_.calls.abandon(call); }
  void nomination_done(const std::string& uid, WriteResult result) {
    parts_.nominator.write_done(uid, result);
  }

  // Returns whether members were accepted.
  bool review(const GangGroup& group) {
    parts_.waves.review(group);
    return parts_.barrier.review(group);
  }
  void review(const PodRecord& record);
  [[nodiscard]] bool may_wake_singles() const { return parts_.sleepers.has_changes(); }
  void wake_singles() { parts_.sleepers.wake(); }
  [[nodiscard]] bool has_overdue_singles() const { return parts_.overtaker.has_overdue(); }
  void bind_overdue_singles() { parts_.overtaker.bind_overdue(); }
  // Emits the writes and answers that are left to the end of a settle.
  void flush();

  void on(const ResourceClaimChanged& event) { parts_.allocations.on(event); }
  void on(const GroupRecounted& event);
  void on(const RoomFreed& event) { parts_.sleepers.on(event); }
  void on(const DomainFreed& /*event*/) { parts_.sleepers.note_any_room_may_be_free(); }
  void on(const CatalogChanged& /*event*/) { parts_.sleepers.note_any_room_may_be_free(); }
  void on(const LikenessChanged& event) { parts_.sleepers.on(event); }
  void on(const NeighbourChanged& event) { parts_.sleepers.on(event); }
  void on(const Released& event) { parts_.barrier.on(event); }
  void on(const Reserved& event) { parts_.barrier.on(event); }
  void on(const PathChanged& event);
  void on(const BindingBegan& event);
  void on(const BindingWritten& event) { parts_.calls.succeed(event.pod->id); }
  void on(const BindingRefused& event);
  void on(const BindingAbandoned& event) { parts_.calls.fail_as_inactive(event.pod->id); }

  [[nodiscard]] const Gate& gate() const { return parts_.barrier; }
  [[nodiscard]] size_t nominations_in_progress() const { return parts_.nominator.in_progress(); }

  void check_invariants() const;

 private:
  [[nodiscard]] std::optional<HostId> host_for(const PodRecord& record) const;
  [[nodiscard]] bool is_direct(const PodRecord& record) const;
  void review_members(const GangGroup& group);
  void follow_slot(const PodRecord& record);
};

}  // namespace slicepack::engine
