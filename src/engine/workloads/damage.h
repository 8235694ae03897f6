#pragma once

#include <optional>
#include <set>
#include <vector>

#include "engine/workloads/facts.h"
#include "engine/workloads/host_history.h"
#include "engine/workloads/workload.h"
#include "placement/reason.h"

// Started gangs that cannot run where they are: a member's host is lost, or a member has no room.
namespace slicepack::engine {

// A lost member of the gang, or null. A member is lost when its node is lost or its partition has
// failed.
const PodRecord* find_lost_member(const Fleet& fleet, const Gang& gang);
// A StatefulSet does not replace a pod until the old pod has gone, which on a dead host may be
// never. may_not_return asks this of a running gang, and awaits_lost_pod of the gang's next pods.
bool may_not_return(const Fleet& fleet, const Gang& gang);
bool awaits_lost_pod(const Facts& facts, const GangGroup& group);
bool has_lost_member(const Fleet& fleet, const GangGroup& group);

// What is wrong with the gang's slice, if that stops the gang. A cordon alone does not.
std::optional<why::HomeDamaged> damage_to(const Facts& facts, const Gang& gang);

// Whether the gang would be relocated, were it stopped for long enough.
bool may_relocate(const Facts& facts, const Gang& gang);

class Damage {
 public:
  Damage(const Facts& facts, const HostHistory& hosts) : facts_(facts), hosts_(hosts) {}

  // Notes since when each of the group's gangs has been stopped.
  void review(Workload& workload);
  void forget(GroupId group) { stopped_.erase(group); }

  // The gangs that have been stopped for longer than relocateAfter, and can be relocated.
  [[nodiscard]] std::vector<const Gang*> due_for_relocation(const Workload& workload) const;
  // The gangs whose next member would return to a host on which the workload keeps failing.
  [[nodiscard]] std::vector<const Gang*> on_failing_hosts(const Workload& workload) const;
  [[nodiscard]] const Host* failing_host_of(const Workload& workload, const Gang& gang) const;
  // The groups that have not run for longer than relocateAfter.
  [[nodiscard]] const std::set<GroupId>& stopped() const { return stopped_; }

 private:
  const Facts& facts_;
  const HostHistory& hosts_;
  std::set<GroupId> stopped_;
};

}  // namespace slicepack::engine
