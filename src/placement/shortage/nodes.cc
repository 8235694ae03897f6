#include "placement/shortage/nodes.h"

#include <fmt/format.h>
#include <algorithm>
#include <set>
#include <utility>

#include "model/keys.h"
#include "model/topology.h"
#include "placement/forming.h"
#include "placement/gke.h"
#include "placement/rules/peers.h"
#include "placement/scores.h"
#include "placement/shortage/causes.h"
#include "placement/shortage/host_runs.h"
#include "placement/ties.h"

namespace slicepack::shortage {
namespace {

// Set if the pod wants a one-host slice on nodes that are sliced dynamically.
std::optional<Reason> unformed_host(const Fleet& fleet, const NeedPtr& need, size_t option,
                                    const Values& topologies) {
  if (topologies.empty() || !recipe_for(topologies[0]) ||
      topology_chips(topologies[0]) != need->requests.tpus())
    return std::nullopt;
  const auto is_dynamic = [](const Host* host) { return is_sliced_dynamically(host->node); };
  if (std::ranges::none_of(fleet.select(before_forming(need, topologies[0])->selector(option)),
                           is_dynamic))
    return std::nullopt;
  return why::NotFormed{
      fleet.partitions().is_on() ? why::NotFormed::kNotAsked : why::NotFormed::kOff,
      shape_text(allowed(*need, option, keys::kTpuAccelerator), topologies)};
}

}  // namespace

Reason node_shortage(const View& view, const GangRequest& gang, size_t option, int gangs,
                     bool feasible) {
  constexpr size_t kMaxKinds = 16;
  const Fleet& fleet = view.fleet();
  rules::Peers peers(view, footprints_of({&gang, 1}));
  std::set<std::pair<const Need*, int>> seen;
  std::optional<std::pair<int64_t, why::NodeShortage>> worst;
  for (int m = 0; m < std::ssize(gang.members); ++m) {
    const Want& want = gang.members[m];
    const Need& need = *want.need;
    if (seen.size() == kMaxKinds || !seen.emplace(&need, peers.group_of(m)).second) continue;
    const std::vector<HostRun>* runs =
        feasible && gang.members.size() == 1 && gang.levels.empty()
            ? fleet.cache<HostRunCache>().runs_for(view, want, option, peers)
            : nullptr;
    std::vector<const Host*> hosts;
    if (runs == nullptr) hosts = fleet.select(need.selector(option));
    int matching = static_cast<int>(hosts.size());
    if (runs != nullptr) {
      for (const HostRun& run : *runs) matching += run.hosts;
    }
    fleet.effort().spend(2 * int64_t{matching});
    if (!feasible) {
      const Values topologies = allowed(need, option, keys::kTpuTopology);
      if (hosts.empty()) {
        if (auto reason = unformed_host(fleet, want.need, option, topologies)) return *reason;
        return missing_shape(fleet, need, option, topologies, /*sub_slice=*/false)
            .value_or(no_match(need, option));
      }
      if (auto reason = wrong_chips(hosts, need.requests.tpus())) return *reason;
    }
    const auto alike = std::ranges::count(gang.members, want.need, &Want::need);
    why::NodeShortage reason{.feasible = feasible,
                             .members = gangs * static_cast<int>(gang.members.size()),
                             .request = (alike < std::ssize(gang.members)
                                             ? fmt::format("{} of them with ", gangs * alike)
                                             : "") +
                                        describe(need.requests),

                             .matching = matching};
    Rooms rooms;
    // Counts `times` hosts that are like this one.
    const auto count = [&](const Host& host, int times, const Resources& free,
                           const std::string& cause) {
      if (!cause.empty()) {
        if (reason.barred == 0 || cause < reason.barred_because) reason.barred_because = cause;
        reason.barred += times;
      } else if (need.requests.tpus() > 0 && !host.stands_alone() && !gang.spans_slices) {
        reason.in_slices += times;
      } else if (!free.covers(need.requests)) {
        reason.full += times;
      } else if (int64_t room = room_for(fleet.scoring(), need.requests, free)) {
        if (peers.stands_alone(m, host)) room = 1;
        reason.room += room * times;
        rooms.emplace_back(&host, room * times);
      } else {
        reason.kept += times;
      }
    };
    for (const Host* host : hosts) {
      const Resources free = view.free(*host);
      std::string cause = barrier(*host, want, option);
      if (cause.empty() && free.covers(need.requests)) cause = objection_to(peers, m, *host);
      count(*host, 1, free, cause);
    }
    for (const HostRun& run : runs != nullptr ? std::span(*runs) : std::span<const HostRun>()) {
      const bool asks_rules = !run.objection.empty() && run.free.covers(need.requests);
      count(*run.first, run.hosts, run.free, asks_rules ? run.objection : run.barrier);
    }
    reason.strategies = strategies_of(gang, peers, rooms);
    if (!worst || reason.room - alike < worst->first) worst.emplace(reason.room - alike, reason);
  }
  return worst ? Reason(worst->second) : why::SearchLimit();
}

}  // namespace slicepack::shortage
