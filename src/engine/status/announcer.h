#pragma once

#include <optional>
#include <string>
#include <unordered_set>

#include "engine/status/reasons.h"

namespace slicepack::engine {

// Writes Kubernetes events.
class Announcer {
 public:
  Announcer(const StatusModules& modules, const Reasons& reasons)
      : modules_(modules), reasons_(reasons) {}

  // Writes an event if the group's reason has changed, though not for every passing state.
  void review(const GangGroup& group);
  // Writes an event for an invalid pod, as kube-scheduler may never call for that pod. Also counts
  // each pod that is not modelled.
  void review(const PodRecord& record);

  void on(const ReasonChanged& event) { review(*event.group); }
  void on(const MembersAccepted& event);
  void on(const Preempting& event);

  void forget(GroupId group) { groups_.erase(group); }
  void forget(PodId pod) {
    mistakes_.erase(pod);
    unmodelled_.erase(pod);
  }

  void check_invariants() const;

 private:
  // The last warning about a group.
  struct Said {
    std::string text;
    std::string_view code;
    Time at;
    std::optional<Time> look_at;  // When the present reason will have stood long enough.
  };

  void warn(const GangGroup& group, const Gang& spokesman);
  void announce(const GangGroup& group, std::string_view reason, std::string message);

  const StatusModules& modules_;
  const Reasons& reasons_;
  Table<GroupId, Said> groups_;
  Table<PodId, std::string> mistakes_;
  std::unordered_set<PodId> unmodelled_;  // Counted already.
};

}  // namespace slicepack::engine
