#include "placement/ties.h"

#include <algorithm>
#include <set>

#include "placement/rules/waves.h"

namespace slicepack {
namespace {

struct PartMember {
  const Footprint* pod;
  size_t part;
};

// Skips a member that no rule sees, or that affinity and spread cannot tell from the previous one.
void add_member(std::vector<PartMember>& members, const Want& want, size_t part) {
  const Footprint* pod = want.footprint.get();
  if (pod == nullptr || pod->inert()) return;
  if (!members.empty() && members.back().part == part && members.back().pod->looks_like(*pod) &&
      members.back().pod->rules().equals_but_for_claims(pod->rules())) {
    return;
  }
  members.push_back({pod, part});
}

std::vector<PartMember> by_gang(const Request& request) {
  std::vector<PartMember> members;
  if (request.gangs.size() < 2) return members;
  for (size_t g = 0; g < request.gangs.size(); ++g) {
    for (const Want& want : request.gangs[g].members) add_member(members, want, g);
  }
  return members;
}

bool depends_on_other_part(const Fleet& fleet, const PartMember& member,
                           const std::vector<PartMember>& all) {
  const Rules& own = member.pod->rules();
  return (!own.affinity.empty() || !own.spread.empty()) &&
         std::ranges::any_of(all, [&](const PartMember& other) {
           return other.part != member.part &&
                  rules::depends_on(fleet.catalog(), *member.pod, *other.pod);
         });
}

bool ties_parts(const Fleet& fleet, const std::vector<PartMember>& members) {
  return std::ranges::any_of(members, [&](const PartMember& member) {
    return depends_on_other_part(fleet, member, members);
  });
}

}  // namespace

std::vector<const Footprint*> footprints_of(std::span<const GangRequest> gangs) {
  std::vector<const Footprint*> pods;
  for (const GangRequest& gang : gangs) {
    for (const Want& want : gang.members) pods.push_back(want.footprint.get());
  }
  return pods;
}

bool ties_inside_to_outside(const Fleet& fleet, const GangRequest& gang) {
  std::vector<PartMember> members;
  for (const Want& want : gang.members) add_member(members, want, want.outside ? 1 : 0);
  return ties_parts(fleet, members);
}

bool ties_gangs(const Fleet& fleet, const Request& request) {
  return ties_parts(fleet, by_gang(request));
}

std::vector<Domain> meeting_places(const Fleet& fleet, const Request& request) {
  const std::vector<PartMember> members = by_gang(request);
  std::set<std::string_view> keys;
  for (const PartMember& member : members) {
    const auto attracts = [&](const PartMember& other) {
      return other.part != member.part && rules::attracts(fleet.catalog(), *other.pod, *member.pod);
    };
    if (member.pod->rules().affinity.empty() || std::ranges::none_of(members, attracts)) continue;
    for (const PodAffinityTerm& term : member.pod->rules().affinity) keys.insert(term.topology_key);
  }
  std::vector<Domain> domains;
  for (const std::string_view key : keys) {
    for (const std::string_view value : fleet.index().values_of(key))
      domains.push_back({key, value});
  }
  return domains;
}

bool holds_up(const View& view, const Request& request, const Placement& placement) {
  std::vector<const Host*> hosts;
  for (const GangPlacement& gang : placement.gangs) hosts.append_range(gang.hosts);
  rules::Peers peers(view, footprints_of(request.gangs));
  return !rules::find_breach(peers, hosts) && rules::assign_waves(peers, hosts).complete;
}

}  // namespace slicepack
