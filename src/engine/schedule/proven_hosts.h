#pragma once

#include <functional>
#include <map>
#include <vector>

#include "engine/cache/cache.h"
#include "engine/gangs/gang.h"
#include "placement/request.h"

namespace slicepack::engine {

bool has_unknown_host_rule(const Cache& cache, const GangGroup& group);

// A pod with a rule that we do not model may be unable to use the room that we would clear for it.
// These are the hosts that kube-scheduler has shown to suit such members, each with the running
// pods that must go for that.
class ProvenHosts {
 public:
  // A host counts only if each pod that must go there `can_go`, and while kube-scheduler would
  // still name the host, which it never does at the cost of a pod of equal or higher priority. The
  // group must have a member with an unmodelled rule.
  ProvenHosts(const Cache& cache, const GangGroup& group,
              const std::function<bool(const PodRecord*)>& can_go,
              const std::function<int32_t(OwnerId)>& priority_of);

  // The request, with the unmodelled members restricted to their proven hosts.
  [[nodiscard]] Request confine(Request request) const;
  // The pods that kube-scheduler would evict for a placement of the confined request.
  [[nodiscard]] Pods victims_for(const Request& request, const Placement& placement) const;

 private:
  // Members that no rule can tell apart. A host that suits one suits all.
  struct Twins {
    const Footprint* footprint = nullptr;
    std::map<HostId, Pods> proofs;
  };

  // Null for a member whose rules are all known.
  [[nodiscard]] const Twins* twins_of(const Want& want) const;
  [[nodiscard]] std::vector<HostId> unproven_hosts(const Want& want, const Twins& twins) const;

  const Cache& cache_;
  std::vector<Twins> kinds_;
};

}  // namespace slicepack::engine
