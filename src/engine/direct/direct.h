#pragma once

#include <set>
#include <unordered_set>

#include "engine/direct/modules.h"

namespace slicepack::engine {

// Binds pods without kube-scheduler, if directBinding is on and we model all their rules.
class Direct {
 public:
  explicit Direct(DirectModules modules) : modules_(modules) {}

  // Decides whether the group's reservations are bound directly. Call this before review().
  void choose_path(const GangGroup& group);
  [[nodiscard]] bool takes(GroupId group) const { return groups_.contains(group); }
  // Whether the group could be bound directly, with its present members.
  [[nodiscard]] bool could_take(const GangGroup& group) const;
  // For a group that is bound directly: accepts its members as soon as its start mode allows, and
  // returns whether any were accepted. An unstarted group that makes no progress times out.
  bool review(const GangGroup& group);
  // take_changes() runs choose_path() and review() for a group that has been given room since its
  // last review.
  [[nodiscard]] bool has_changes() const { return !given_room_.empty(); }
  void take_changes();
  void forget(GroupId group);

  // Whether bind() may be called: the pod has no gang, and no preference that we would miss.
  [[nodiscard]] bool could_take(const PodRecord& single) const;
  // Returns the chosen host, or null if none has room.
  const Host* bind(const PodRecord& single);

  // Whether the pod is among bindings that are under way, or are expected in a moment.
  [[nodiscard]] bool is_busy_with(const PodRecord& record, Time now) const;

  void on(const SlotsReserved& event);
  void on(const BindingRefused& event);

  void check_invariants() const;

 private:
  // After the API server has refused a member's binding.
  struct Pause {
    int refusals = 0;
    Time until;
  };

  [[nodiscard]] Pods members_with_room(const GangGroup& group) const;
  bool replan_for(const GangGroup& group, const PodRecord& barred);
  void check_timeout(const GangGroup& group, size_t ready);

  const DirectModules modules_;
  std::unordered_set<GroupId> groups_;
  std::set<GroupId> given_room_;
  Table<GroupId, Pause> pauses_;
  Time last_change_;  // The latest change to a group that is bound directly.
  HostId last_sampled_ = UINT32_MAX;
};

}  // namespace slicepack::engine
