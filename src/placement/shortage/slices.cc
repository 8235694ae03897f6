#include "placement/shortage/slices.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <algorithm>
#include <ranges>
#include <utility>

#include "model/keys.h"
#include "placement/forming.h"
#include "placement/gke.h"
#include "placement/planner.h"
#include "placement/rules/peers.h"
#include "placement/shortage/causes.h"
#include "placement/shortage/nodes.h"
#include "placement/slice_choice.h"
#include "placement/ties.h"

namespace slicepack::shortage {
namespace {

// Empty if the host can serve.
std::string fault_of(const Host& host, bool in_healthy_partition) {
  if (host.fault.empty() && in_healthy_partition) return "";
  return fmt::format("{} is {}", host.name(),
                     host.fault.empty() ? "in an unhealthy partition" : host.fault);
}

// Why no slice has both the gang's shape and its labels.
Reason no_slice(const Fleet& fleet, const GangRequest& gang, size_t option, const Need& need) {
  const SliceRule& rule = *gang.slice;
  const std::vector<const Host*> hosts = fleet.select(need.selector(option));
  if (!hosts.empty() && std::ranges::all_of(hosts, &Host::sliceless)) {
    return why::NoMatchingNode{fmt::format("{} and is in a slice", need.selector(option).text())};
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

why::Damage damage_of_partition(const Partition& partition) {
  why::Damage damage{partition.id, partition.usable_hosts, partition.expected_hosts};
  for (const Host* host : partition.hosts) {
    const bool healthy =
        std::ranges::find(host->partitions, &partition, &Host::PartitionLink::partition)->healthy;
    if (damage.fault.empty()) damage.fault = fault_of(*host, healthy);
  }
  return damage;
}

// A Slice that someone else has formed takes its partitions even while nothing runs there.
void count_taken(const GangRequest& gang, size_t option, const Partition& partition,
                 why::SliceShortage& reason) {
  const Host& host = *partition.hosts.front();
  const Slice* formed = host.slice();
  const bool is_idle = formed != nullptr && !formed->is_ours && formed->taken_hosts == 0;
  if (is_idle && !formed->whole()) {
    reason.broken.push_back(damage_of(*formed));
  } else if (is_idle && obstacle(host, *gang.members[0].need, option) == Obstacle::kSliceOwner) {
    ++reason.unfit;
    reason.unfit_because = barrier(host, gang.members[0], option);
  } else if (std::cmp_less(reason.in_use++, why::kExamples)) {
    reason.some_in_use.push_back(partition.id);
  }
}

// Fills in the counts of `reason`. Nothing if the gang selects no node that is sliced dynamically.
std::optional<Reason> partition_shortage(const View& view, const GangRequest& gang, size_t option,
                                         why::SliceShortage reason, size_t formed) {
  const Fleet& fleet = view.fleet();
  const Partitions& partitions = fleet.partitions();
  if (gang.slice->topologies.empty()) return std::nullopt;
  const std::string& topology = gang.slice->topologies.front();
  const auto recipe = recipe_for(topology);
  if (!partitions.can_form() || !recipe) {
    const std::vector<const Host*> hosts = fleet.select(
        Selector({{.key = std::string(keys::kTopologyMode), .op = Operator::kExists}}));
    if (std::ranges::none_of(
            hosts, [&](const Host* host) { return could_form_with(gang, option, *host); }))
      return std::nullopt;
    using enum why::NotFormed::Cause;
    return why::NotFormed{!recipe ? kNoSuchShape : (partitions.is_on() ? kNotWatched : kOff),
                          reason.shape, formed};
  }
  const PartitionCensus census = count_partitions(view, gang, option, topology);
  auto& forming = reason.forming.emplace(std::string(recipe->shape), recipe->count);
  for (const PartitionCensus::List& block : census.free) {
    reason.free += static_cast<int>(block.size());
    forming.roomiest = std::max(forming.roomiest, static_cast<int>(block.size()));
  }
  for (const Partition* partition : census.in_use) count_taken(gang, option, *partition, reason);
  for (const Partition* partition : census.broken)
    reason.broken.push_back(damage_of_partition(*partition));
  forming.resting = static_cast<int>(census.resting.size());
  if (forming.resting > 0) forming.failure = census.resting.front()->history.last_failure.cause;
  reason.unfit += static_cast<int>(census.unfit.size());
  if (!census.unfit.empty()) {
    reason.unfit_because = why_unfit(view, before_forming(fleet, gang, topology), option,
                                     {.hosts = census.unfit.front()->hosts});
  }
  const bool selects_any =
      reason.free + reason.in_use + std::ssize(reason.broken) + forming.resting + reason.unfit > 0;
  return selects_any ? std::optional<Reason>(std::move(reason)) : std::nullopt;
}

}  // namespace

std::string_view fault_of_link(const Host& host, Host::Link link) {
  if (link.health == Health::kUnknown) return "in a slice whose health GKE cannot tell";
  const bool is_own_fault =
      link.slice->kind != SliceKind::kDynamic ||
      health_of_partitions(host.node, host.chips, link.slice->topology) == Health::kFailed;
  return is_own_fault ? "in an unhealthy partition" : "in a Slice that has failed or is not ready";
}

why::Damage damage_of(const Slice& slice) {
  why::Damage damage{slice.name, slice.usable_hosts, slice.expected_hosts};
  for (const Host* host : slice.hosts) {
    const Host::Link link = *std::ranges::find(host->links, &slice, &Host::Link::slice);
    if (!damage.fault.empty() || (host->fault.empty() && link.is_healthy())) continue;
    damage.fault = fmt::format("{} is {}", host->name(),
                               host->fault.empty() ? fault_of_link(*host, link) : host->fault);
  }
  return damage;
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

  why::SliceShortage reason{
      .feasible = feasible,
      .wanted = gangs,
      .shape = shape_text(allowed(need, option, keys::kTpuAccelerator), gang.slice->topologies)};
  // Where slices come and go, what counts is the partitions under them.
  const auto is_beside_the_point = [&](const Slice* slice) {
    if (slice->is_ours || slice->kind != SliceKind::kDynamic) return slice->is_ours;
    return view.fleet().partitions().can_form()
               ? !view.open(*slice) || slice->hosts.front()->slice_owner
               : slice->whole() && std::ssize(whole) < gangs;
  };
  if (std::ranges::all_of(whole, is_beside_the_point) &&
      std::ranges::all_of(broken, is_beside_the_point)) {
    if (auto unformed = partition_shortage(view, gang, option, reason, whole.size()))
      return std::move(*unformed);
  }
  if (whole.empty() && broken.empty()) return no_slice(view.fleet(), gang, option, need);
  Budget budget = view.fleet().budget();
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

}  // namespace slicepack::shortage
