#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "engine/handoff/bind_calls.h"
#include "engine/handoff/modules.h"
#include "engine/handoff/permits.h"

namespace slicepack::engine {

// kube-scheduler allocates a pod's resource claims before it calls bind. If the call then fails, or
// either process dies, the allocation stays: it pins the pod to that host, and keeps every other
// pod off the host. Nobody else is sure to undo that, so this class does, for our pods' own claims.
class Allocations {
 public:
  Allocations(const HandoffModules& modules, const Permits& permits, const BindCalls& calls)
      : modules_(modules), permits_(permits), calls_(calls) {}

  // Where the pod may go may have changed, or it is no longer pending.
  void review(const PodRecord& record);
  void on(const ResourceClaimChanged& event) {
    if (claims_.contains(event.key)) changed_.insert(event.key);
  }
  void flush();

  // Whether we may have released a claim that kube-scheduler still takes to be the pod's. The pod
  // would then be bound without its chips.
  [[nodiscard]] bool is_in_doubt(const PodRecord& record, const Host& host) const;

 private:
  struct Use {
    PodId pod{};
    std::string uid;
    std::optional<Time> pod_gone_at;
    std::optional<Time> next_write;
    int writes = 0;
    std::string version_taken_away;  // Set if the claim was released while reserved for the pod.
  };

  // Returns whether the claim needs no more watching.
  bool examine(const std::string& key, Use& use);
  [[nodiscard]] bool is_wanted(const PodRecord& record, const ResourceClaim& claim) const;
  bool due(const std::string& key, Time when);

  const HandoffModules& modules_;
  const Permits& permits_;
  const BindCalls& calls_;
  std::map<std::string, Use> claims_;
  std::set<std::string> changed_;
  std::set<std::pair<Time, std::string>> alarms_;
};

}  // namespace slicepack::engine
