#include "placement/diagnosis.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "model/keys.h"
#include "model/topology.h"
#include "placement/gke.h"
#include "placement/planner.h"
#include "placement/rules/peers.h"
#include "placement/scores.h"
#include "placement/slice_choice.h"
#include "placement/ties.h"

namespace slicepack {
namespace {

using Values = std::vector<std::string>;

std::string shape_text(const Values& accelerators, const Values& topologies) {
  Values words;
  if (accelerators.size() == 1) words.push_back(short_accelerator(accelerators[0]));
  if (!topologies.empty()) words.push_back(fmt::to_string(fmt::join(topologies, " or ")));
  return words.empty() ? "TPU" : fmt::to_string(fmt::join(words, " "));
}

Values allowed(const Need& need, size_t option, std::string_view key) {
  return need.selector(option).allowed_values(key).value_or(Values());
}

using Rooms = std::vector<std::pair<const Host*, int64_t>>;

std::string text_of(const std::optional<Objection>& objection) {
  return objection ? describe(*objection, Detail::kStable) : "";
}

// What the members' rules ask of each other.
Values rules_among(const rules::Peers& peers) {
  Values parts;
  if (const HostPort* port = peers.shared_port()) {
    parts.push_back(
        fmt::format("host port {}/{} (one member to a node)", port->port, port->protocol));
  }
  for (const auto key : peers.keys_apart())
    parts.push_back(fmt::format("pod anti-affinity on {}", key));
  for (const auto key : peers.keys_together())
    parts.push_back(fmt::format("pod affinity on {}", key));
  for (const auto key : peers.keys_spread())
    parts.push_back(fmt::format("topology spread on {}", key));
  return parts;
}

// The rules among the members, and the strict strategies, each with what the hosts that have room
// offer it.
std::string strategies_of(const GangRequest& gang, const rules::Peers& peers, const Rooms& rooms) {
  Values parts = rules_among(peers);
  for (const Level& level : gang.levels) {
    const bool pack = level.strategy == Strategy::kStrictPack;
    if (!pack && level.strategy != Strategy::kStrictSpread) continue;
    std::map<std::string_view, int64_t> domains;
    int64_t roomiest = 0;
    for (const auto& [host, room] : rooms) {
      const std::string_view value = host->node.labels.get(level.key);
      if (!value.empty()) roomiest = std::max(roomiest, domains[value] += room);
    }
    std::string offer = pack ? fmt::format("the roomiest takes {}", roomiest)
                             : fmt::format("room in {} of them", domains.size());
    if (domains.empty() && !rooms.empty()) offer = "no node with room has that label";
    if (gang.has_lost_track(level))
      offer = "a bound member's node has vanished, so its domain is unknown";
    const std::string_view key = level.key;
    parts.push_back(fmt::format(
        "{} on {} ({})", pack ? "STRICT_PACK" : "STRICT_SPREAD",
        key == kNodeNameKey ? keys::kHostname : key.substr(key[0] == '~' ? 1 : 0), offer));
  }
  return fmt::to_string(fmt::join(parts, " and "));
}

// Empty if nothing but room could keep the member off the host.
std::string barrier(const Host& host, const Want& want, size_t option) {
  switch (obstacle(host, *want.need, option)) {
    case Obstacle::kSelector:
      return "not selected";
    case Obstacle::kCordon:
      return "cordoned";
    case Obstacle::kTaint:
      return "untolerated taint " + untolerated(host, *want.need)->key;
    case Obstacle::kChips:
      return fmt::format("{} chips a host, and a pod must take them all", host.chips);
    case Obstacle::kNone:
      break;
  }
  if (std::ranges::binary_search(want.refused, host.id)) return "refused by kube-scheduler";
  return host.node.ready ? "" : "not ready";
}

std::string objection_to(rules::Peers& peers, int member, const Host& host) {
  const auto objection = peers.regardless(member, host);
  return text_of(objection ? objection : peers.conflict(member, host));
}

Reason no_match(const Need& need, size_t option) {
  return why::NoMatchingNode{need.selector(option).text() +
                             (need.options.size() > 1 ? ", and no fallback selector fits" : "")};
}

// Set if the pod names a topology that no slice has.
std::optional<Reason> missing_shape(const Fleet& fleet, const Need& need, size_t option,
                                    const Values& topologies, bool sub_slice) {
  if (topologies.empty()) return std::nullopt;
  const Values accelerators = allowed(need, option, keys::kTpuAccelerator);
  const int chips = topology_chips(topologies[0]).value_or(0);
  std::set<std::tuple<bool, int, std::string>> nearest;
  for (const auto& [shape, stock] : fleet.shapes()) {
    if (shape.sub_slice && !sub_slice) continue;
    const bool same =
        accelerators.empty() || std::ranges::contains(accelerators, shape.accelerator);
    const int size = shape.hosts * shape.chips_per_host;
    if (same && (shape.topology.empty() ? size == chips
                                        : std::ranges::contains(topologies, shape.topology))) {
      return std::nullopt;
    }
    nearest.emplace(!same, std::abs(size - chips),
                    shape_text({shape.accelerator},
                               {shape.topology.empty() ? fmt::format("{}-host", shape.hosts)
                                                       : shape.topology}));
  }
  why::NoSuchShape reason{.shape = shape_text(accelerators, topologies)};
  for (const auto& entry : nearest) {
    if (reason.nearest.size() < 4) reason.nearest.push_back(std::get<std::string>(entry));
  }
  return reason;
}

// Set if every host that the pod selects has another number of chips.
std::optional<Reason> wrong_chips(const std::vector<const Host*>& hosts, int64_t chips) {
  const auto tpu_host = std::ranges::find_if(hosts, [](const Host* h) { return h->chips > 0; });
  if (chips == 0 || tpu_host == hosts.end() || std::ranges::contains(hosts, chips, &Host::chips)) {
    return std::nullopt;
  }
  return why::WrongChips{.pod_chips = chips, .host_chips = (*tpu_host)->chips};
}

// The case of the member that has the least room to spare.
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
    std::vector<const Host*> hosts = fleet.select(need.selector(option));
    if (!feasible) {
      const Values topologies = allowed(need, option, keys::kTpuTopology);
      if (hosts.empty()) {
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

                             .matching = static_cast<int>(hosts.size())};
    Rooms rooms;
    for (const Host* host : hosts) {
      std::string cause = barrier(*host, want, option);
      if (cause.empty() && view.free(*host).covers(need.requests))
        cause = objection_to(peers, m, *host);
      if (!cause.empty()) {
        if (reason.barred++ == 0 || cause < reason.barred_because) reason.barred_because = cause;
      } else if (need.requests.tpus() > 0 && !host->stands_alone() && !gang.spans_slices) {
        ++reason.in_slices;
      } else if (int64_t room = room_for(fleet.scoring(), need.requests, view.free(*host))) {
        if (peers.stands_alone(m, *host)) room = 1;
        reason.room += room;
        rooms.emplace_back(host, room);
      } else if (view.free(*host).covers(need.requests)) {
        ++reason.kept;
      } else {
        ++reason.full;
      }
    }
    reason.strategies = strategies_of(gang, peers, rooms);
    if (!worst || reason.room - alike < worst->first) worst.emplace(reason.room - alike, reason);
  }
  return worst ? Reason(worst->second) : why::SearchLimit();
}

// Why no slice has both the gang's shape and its labels.
Reason no_slice(const Fleet& fleet, const GangRequest& gang, size_t option, const Need& need) {
  const SliceRule& rule = *gang.slice;
  const std::vector<const Host*> hosts = fleet.select(need.selector(option));
  if (!hosts.empty() && std::ranges::all_of(hosts, &Host::sliceless)) {
    return why::NoMatchingNode{
        fmt::format("{} and is in a slice; with dynamic slicing, form the slice first",
                    need.selector(option).text())};
  }
  if (auto reason = missing_shape(fleet, need, option, rule.topologies, rule.sub_slice)) {
    return *reason;
  }
  if (hosts.empty()) return no_match(need, option);
  if (auto reason = wrong_chips(hosts, rule.chips_per_host)) return *reason;
  int largest = 0;
  for (const Host* host : hosts) {
    for (const Host::Link link : host->links) {
      if (rule.topologies.empty() || std::ranges::contains(rule.topologies, link.slice->topology)) {
        largest = std::max(largest, link.slice->expected_hosts);
      }
    }
  }
  if (largest > 0) return why::WrongHostCount{.members = rule.hosts, .hosts = largest};
  return why::NoMatchingNode{fmt::format("{} in a {} slice", need.selector(option).text(),
                                         shape_text({}, rule.topologies))};
}

std::string why_unfit(const View& view, const GangRequest& gang, size_t option,
                      const Slice& slice) {
  if (gang.avoided_slices.contains(slice.key)) return "refused by kube-scheduler";
  rules::Peers peers(view, footprints_of({&gang, 1}));
  const bool alike =
      peers.group_count() == 1 && std::ranges::all_of(gang.members, [&](const Want& want) {
        return want.need == gang.members[0].need;
      });
  std::string any;
  for (int m = 0; m < std::ssize(gang.members); ++m) {
    const Want& want = gang.members[m];
    std::string first;
    bool placed = false;
    for (const Host* host : slice.hosts) {
      std::string cause = barrier(*host, want, option);
      const auto lacking = view.free(*host).shortage(want.need->requests);
      if (cause.empty() && lacking) {
        cause = fmt::format("too little {}", *lacking);
      }
      if (cause.empty()) cause = objection_to(peers, m, *host);
      placed |= cause.empty();
      if (first.empty() && !cause.empty()) first = fmt::format("{}: {}", host->name(), cause);
      if (placed && !alike) break;
    }
    if (!first.empty() && (alike || !placed)) return first;
    if (alike) break;
    if (any.empty()) any = first;
  }
  if (!any.empty() && peers.group_count() > 1) return any;
  Rooms rooms;
  rooms.reserve(slice.hosts.size());
  for (const Host* host : slice.hosts) rooms.emplace_back(host, 1);
  const std::string strategies = strategies_of(gang, peers, rooms);
  return strategies.empty() ? "the members do not fit together" : "it breaks " + strategies;
}

const Request::Census& census_of(const Fleet& fleet, const Request& request, size_t index,
                                 size_t option) {
  const auto [known, added] = request.outlook.slices.try_emplace(index);
  Request::Census& census = known->second;
  if (!added) return census;
  for (const Slice* slice : matching_slices(fleet, request.gangs[index], option)) {
    (slice->whole() ? census.whole : census.broken).push_back(slice);
  }
  return census;
}

Reason slice_shortage(const View& view, const Request& request, size_t index, size_t option,
                      bool feasible) {
  GangRequest gang = request.gangs[index];
  const auto gangs =
      static_cast<int>(std::ranges::count(request.gangs, gang.slice, &GangRequest::slice));
  const GangRequest& judged =
      ties_inside_to_outside(view.fleet(), gang) ? request.gangs[index] : gang;
  GangRequest outsiders{.levels = gang.levels};
  std::ranges::copy_if(gang.members, std::back_inserter(outsiders.members), &Want::outside);
  std::erase_if(gang.members, [](const Want& want) { return want.outside; });
  if (gang.members.empty()) return node_shortage(view, outsiders, option, gangs, feasible);
  const Need& need = *gang.members[0].need;
  const auto& [whole, broken] = census_of(view.fleet(), request, index, option);
  if (whole.empty() && broken.empty()) return no_slice(view.fleet(), gang, option, need);

  why::SliceShortage reason{
      .feasible = feasible,
      .wanted = gangs,
      .shape = shape_text(allowed(need, option, keys::kTpuAccelerator), gang.slice->topologies)};
  Budget budget;
  for (const Slice* slice : candidate_slices(view, gang, option)) {
    if (!gang.avoided_slices.contains(slice->key) &&
        place_in_slice(view, judged, option, *slice, budget)) {
      ++reason.free;
    } else if (reason.unfit++ == 0) {
      reason.unfit_because = why_unfit(view, judged, option, *slice);
    }
  }
  for (const Slice* slice : broken) reason.broken.push_back(damage_of(*slice));
  reason.in_use = static_cast<int>(whole.size()) - reason.free - reason.unfit;
  for (const Slice* slice : whole) {
    if (reason.some_in_use.size() == why::kExamples) break;
    if (!view.open(*slice)) reason.some_in_use.push_back(slice->name);
  }
  if (reason.free >= gangs && !outsiders.members.empty()) {
    return node_shortage(view, outsiders, option, gangs, feasible);
  }
  if (reason.free >= gangs && request.has_rules()) {
    const rules::Peers peers(view, footprints_of(request.gangs));
    reason.rules = fmt::to_string(fmt::join(rules_among(peers), " and "));
  }
  return reason;
}

// Blames the first kind of gang that has no room even without the other kinds.
Reason blame(const View& view, const Request& request, size_t option, bool feasible) {
  Budget budget;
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
        .damage = blamed->home != nullptr ? damage_of(*blamed->home)
                                          : why::Damage{blamed->home_name, 0, blamed->slice->hosts},
        .unplaced = static_cast<int>(blamed->members.size()),
        .because = by_rules ? why_unfit(view, *blamed, option, *blamed->home) : ""};
  }
  if (!blamed->slice) return node_shortage(view, *blamed, option, count_of_kind(*blamed), feasible);
  return slice_shortage(view, request, blamed - request.gangs.data(), option, feasible);
}

// A claim that keeps a member off every node.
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

// Refusals expire, so they make nothing infeasible.
Request unrefused(Request request) {
  for (GangRequest& gang : request.gangs) {
    gang.avoided_slices.clear();
    for (Want& want : gang.members) want.refused.clear();
  }
  return request;
}

}  // namespace

why::Damage damage_of(const Slice& slice) {
  why::Damage damage{slice.name, slice.usable_hosts, slice.expected_hosts};
  for (const Host* host : slice.hosts) {
    const bool healthy = std::ranges::find(host->links, &slice, &Host::Link::slice)->healthy;
    if (host->fault.empty() && healthy) continue;
    damage.fault = fmt::format("{} is {}", host->name(),
                               host->fault.empty() ? "in an unhealthy partition" : host->fault);
    break;
  }
  return damage;
}

Reason diagnose(const View& view, const Request& request, Miss miss) {
  if (miss == Miss::kUndecided) return why::SearchLimit();
  const bool has_rules = request.has_rules();
  if (auto objection = has_rules ? barring_claim(view, request) : std::nullopt) return *objection;
  View empty(view.fleet(), Horizon::kEmpty);
  empty.set_leniency(Leniency::kHopeful);
  const uint64_t edition =
      view.fleet().edition() + (has_rules ? view.fleet().catalog().edition() : 0);
  Request::Outlook& outlook = request.outlook;
  if (outlook.edition != edition) {
    Budget budget;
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
