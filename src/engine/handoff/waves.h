#pragma once

#include "engine/handoff/bind_calls.h"
#include "engine/handoff/modules.h"

namespace slicepack::engine {

// kube-scheduler judges one pod at a time. It refuses a worker until it has accepted the leader
// that the worker must be near, and a second pod in one zone until the other zones have a first. So
// such members are sent to their hosts in waves, each once the bind calls of the earlier waves have
// come.
class Waves {
 public:
  Waves(const HandoffModules& modules, const BindCalls& calls) : modules_(modules), calls_(calls) {}

  // Assigns waves to the group's members, unless this member has a wave for its slot or needs none.
  void assign(const PodRecord& member);
  // Opens the earliest wave that still lacks a bind call.
  void review(const GangGroup& group);

  [[nodiscard]] bool may_come(const PodRecord& member) const;
  // Whether the open wave cannot come before the earlier waves are really bound. kube-scheduler
  // does not retry a pod that only affinity or spread has rejected until it sees a pod bound. True
  // only if we know that kube-scheduler will then accept all the remaining members.
  [[nodiscard]] bool waits_for_bindings(const GangGroup& group) const;

  void forget(PodId member) { pods_.erase(member); }
  void forget(GroupId group) { open_.erase(group); }
  [[nodiscard]] size_t size() const { return pods_.size(); }

 private:
  struct Wave {
    HostId host = 0;
    int number = 0;
  };

  // The unbound members whose slots are free to use.
  [[nodiscard]] Pods members_of(const GangGroup& group) const;
  [[nodiscard]] int wave_of(const PodRecord& member) const;

  const HandoffModules& modules_;
  const BindCalls& calls_;
  Table<PodId, Wave> pods_;
  Table<GroupId, int> open_;  // The open wave, for the groups that have been assigned waves.
};

}  // namespace slicepack::engine
