#include "placement/diagnosis.h"

#include <algorithm>
#include <utility>

#include "placement/planner.h"
#include "placement/rules/peers.h"
#include "placement/scores.h"
#include "placement/shortage/nodes.h"
#include "placement/shortage/slices.h"
#include "placement/ties.h"

namespace slicepack {
namespace {

// Blames the first kind of gang that has no room even without the other kinds.
Reason blame(const View& view, const Request& request, size_t option, bool feasible) {
  Budget budget = view.fleet().budget();
  const auto count_of_kind = [&](const GangRequest& gang) {
    return static_cast<int>(std::ranges::count(request.gangs, gang));
  };
  const GangRequest* blamed = request.gangs.data();
  if (count_of_kind(*blamed) < std::ssize(request.gangs)) {
    for (auto gang = request.gangs.begin(); gang != request.gangs.end(); ++gang) {
      if (std::find(request.gangs.begin(), gang, *gang) != gang) continue;
      Request alone{.owner = request.owner};
      alone.gangs.assign(count_of_kind(*gang), *gang);
      if (plan(view, alone, budget)) continue;
      blamed = &*gang;
      break;
    }
  }
  if (!blamed->home_name.empty()) {
    const bool by_rules = blamed->home != nullptr && place_in_slice(view, blamed->without_rules(),
                                                                    option, *blamed->home, budget);
    return why::HomeDamaged{
        .damage = blamed->home != nullptr ? shortage::damage_of(*blamed->home)
                                          : why::Damage{blamed->home_name, 0, blamed->slice->hosts},
        .unplaced = static_cast<int>(blamed->members.size()),
        .because = by_rules ? shortage::why_unfit(view, *blamed, option, *blamed->home) : ""};
  }
  if (!blamed->slice)
    return shortage::node_shortage(view, *blamed, option, count_of_kind(*blamed), feasible);
  return shortage::slice_shortage(view, request, blamed - request.gangs.data(), option, feasible);
}

// A volume claim that keeps a member off every node.
std::optional<Objection> barring_claim(const View& view, const Request& request) {
  std::vector<const Footprint*> pods = footprints_of(request.gangs);
  std::erase_if(pods,
                [](const Footprint* pod) { return pod == nullptr || pod->rules().claims.empty(); });
  const rules::Peers peers(view, std::move(pods));
  for (int m = 0; std::cmp_less(m, peers.size()); ++m) {
    if (peers.anywhere(m)) return peers.anywhere(m);
  }
  return std::nullopt;
}

// kube-scheduler's refusals expire, so they make nothing infeasible.
Request unrefused(Request request) {
  for (GangRequest& gang : request.gangs) {
    gang.avoided_slices.clear();
    for (Want& want : gang.members) want.refused.clear();
  }
  return request;
}

// Proves without a look at every node that a lone pod fits the empty fleet under its first option,
// by planning it on the first node that looks right. False proves nothing.
bool fits_first_likely_node(const View& empty, const Request& request) {
  if (request.gangs.size() != 1 || request.members() != 1 || request.gangs[0].slice) return false;
  const Fleet& fleet = empty.fleet();
  const Need& need = *request.gangs[0].members[0].need;
  const uint32_t wanted = scarce_in(fleet.scoring(), need.requests);
  for (const auto& [scarce, ids] : fleet.by_scarce()) {
    if ((scarce & wanted) != wanted) continue;
    for (const HostId id : ids) {
      const Host* host = fleet.find(id);
      if (!host->node.ready || !host->node.allocatable.covers(need.requests) ||
          obstacle(*host, need, 0) != Obstacle::kNone) {
        continue;
      }
      Budget budget = fleet.budget();
      const auto found = plan(empty, unrefused(request), budget, std::span(&host, 1));
      return found && found->option == 0;
    }
  }
  return false;
}

}  // namespace

Reason diagnose(const View& view, const Request& request, Miss miss) {
  if (miss == Miss::kUndecided) return why::SearchLimit();
  const bool has_rules = request.has_rules();
  if (auto objection = has_rules ? barring_claim(view, request) : std::nullopt) return *objection;
  View empty(view.fleet(), Horizon::kEmpty);
  empty.set_leniency(Leniency::kHopeful);
  const uint64_t edition =
      view.fleet().edition() + (has_rules ? view.fleet().catalog().edition() : 0);
  Request::Outlook& outlook = request.outlook;
  if (outlook.edition != edition && fits_first_likely_node(empty, request))
    outlook = {.edition = edition, .feasible = true};
  if (outlook.edition != edition) {
    Budget budget = view.fleet().budget();
    const auto ideal = plan(empty, unrefused(request), budget);
    outlook = {.edition = edition,
               .feasible = ideal || ideal.error() == Miss::kUndecided,
               .option = ideal ? ideal->option : 0};
  }
  // What makes a gang infeasible does not depend on who is there now.
  return outlook.feasible ? blame(view, request, outlook.option, /*feasible=*/true)
                          : blame(empty, unrefused(request), outlook.option, /*feasible=*/false);
}

}  // namespace slicepack
