#include "placement/rules/spread.h"

#include <algorithm>
#include <ranges>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "placement/rules/count_cache.h"

namespace slicepack::rules {
namespace {

// All that Spread::domain_of reads of the pod.
Topology topology_of(const SpreadConstraint& constraint, const Rules& rules) {
  Topology topology{.key = constraint.topology_key};
  for (const SpreadConstraint& each : rules.spread)
    topology.required_keys.push_back(each.topology_key);
  if (constraint.honors_node_affinity) topology.nodes = rules.node_selector;
  if (constraint.honors_taints) topology.tolerations = rules.tolerations;
  return topology;
}

// The lowest id from `first` on that is not among the sorted `ids`, which have `first`.
HostId end_of_run(std::span<const HostId> ids, HostId first) {
  const std::span rest(std::ranges::lower_bound(ids, first), ids.end());
  const auto offsets = std::views::iota(HostId{0}, static_cast<HostId>(rest.size()));
  const auto gap =
      std::ranges::partition_point(offsets, [&](HostId at) { return rest[at] == first + at; });
  return first + static_cast<HostId>(gap - offsets.begin());
}

}  // namespace

bool counts_for(const SpreadConstraint& constraint, const Footprint& pod, const Footprint& other) {
  return !constraint.selector.empty() && !other.terminating() && other.ns() == pod.ns() &&
         other.matches(constraint.selector);
}

bool counts_for_any(const Footprint& pod, const Footprint& other) {
  return std::ranges::any_of(pod.rules().spread, [&](const SpreadConstraint& constraint) {
    return counts_for(constraint, pod, other);
  });
}

void for_each_counted(const View& view, const SpreadConstraint& constraint, const Footprint& pod,
                      const std::function<void(const Resident&)>& visit) {
  if (constraint.selector.empty()) return;
  for_each_among(
      view, view.fleet().footprints().selected_by(constraint.selector, pod.ns()),
      [&](const Footprint& other) { return counts_for(constraint, pod, other); }, visit);
}

Spread::Spread(const View& view, const Footprint& pod) : view_(view), pod_(pod) {
  for (const SpreadConstraint& constraint : pod.rules().spread) {
    const size_t domains = domain_counts()[states_.size()];
    State& state = states_.emplace_back(State{
        .constraint = &constraint,
        .domains = std::cmp_less(domains, std::max(1, constraint.min_domains)) ? SIZE_MAX : domains,
        .self = pod.matches(constraint.selector) ? 1 : 0});
    if (constraint.selector.empty()) continue;
    const auto subject = [&] {
      return Subject{.ns = pod.ns(),
                     .spread_selector = constraint.selector,
                     .topology = topology_of(constraint, pod.rules())};
    };
    state.pods = view.fleet().cache<CountCache>().count(
        view, {.candidates = view.fleet().footprints().selected_by(constraint.selector, pod.ns()),
               .subject = subject,
               .wanted = [&](const Footprint& other) { return counts_for(constraint, pod, other); },
               .domain_of = [&](const Host& host) { return domain_of(constraint, host); }});
  }
}

std::optional<std::string_view> Spread::domain_of(const SpreadConstraint& constraint,
                                                  const Host& host) const {
  const Rules& rules = pod_.rules();
  const auto has_key = [&](const SpreadConstraint& each) {
    return host.node.labels.contains(each.topology_key);
  };
  const auto tolerated = [&](const Taint& taint) {
    return std::ranges::any_of(rules.tolerations,
                               [&](const auto& t) { return t.tolerates(taint); });
  };
  if (!std::ranges::all_of(rules.spread, has_key) ||
      (constraint.honors_node_affinity && !rules.node_selector.matches(host.node.labels)) ||
      (constraint.honors_taints && !std::ranges::all_of(host.node.taints, tolerated))) {
    return std::nullopt;
  }
  return host.node.labels.get(constraint.topology_key);
}

// Counting domains looks at every node, so the result is cached until the nodes change.
const std::vector<size_t>& Spread::domain_counts() const {
  const Fleet& fleet = view_.fleet();
  const Rules& rules = pod_.rules();
  if (rules.domains.edition == fleet.edition()) return rules.domains.counts;
  rules.domains = {.edition = fleet.edition()};
  for (const SpreadConstraint& constraint : rules.spread) {
    const auto count = [&] {
      std::unordered_set<std::string_view> domains;
      for (const Host* host :
           fleet.select(constraint.honors_node_affinity ? rules.node_selector : Selector())) {
        if (const auto domain = domain_of(constraint, *host)) domains.insert(*domain);
      }
      return domains.size();
    };
    rules.domains.counts.push_back(
        fleet.cache<CountCache>().domains_in(fleet, topology_of(constraint, rules), count));
  }
  return rules.domains.counts;
}

// Unlike in counts_for, an empty selector does count nominated pods, as in kube-scheduler.
int Spread::nominated_on(const SpreadConstraint& constraint, const Host& host) const {
  const auto count = std::ranges::count_if(host.loads, [&](const Load& load) {
    return load.kind == LoadKind::kNominated && view_.counts(load) &&
           load.occupant.footprint->ns() == pod_.ns() &&
           load.occupant.footprint->matches(constraint.selector);
  });
  return count > 0 && domain_of(constraint, host) ? static_cast<int>(count) : 0;
}

std::optional<Objection> Spread::check_keys(const Host& host) const {
  for (const State& state : states_) {
    if (!host.node.labels.contains(state.constraint->topology_key)) {
      return Objection{Objection::Rule::kNoTopologyKey, state.constraint->topology_key};
    }
  }
  return std::nullopt;
}

bool Spread::is_crowded(const State& state, const Tally& tally, std::string_view domain) {
  return tally.in(domain) + state.rivals.in(domain) + state.self - tally.least(state.domains) >
         state.constraint->max_skew;
}

std::optional<Objection> Spread::check(const Host& host) {
  if (auto objection = check_keys(host)) return objection;
  for (State& state : states_) {
    const SpreadConstraint& constraint = *state.constraint;
    const std::string_view domain = host.node.labels.get(constraint.topology_key);
    const int nominated = nominated_on(constraint, host);
    for (Tally* tally : {&state.pods.placed, &state.pods.expected}) {
      if (nominated > 0) tally->add(domain, nominated);
      const bool crowded = is_crowded(state, *tally, domain);
      if (nominated > 0) tally->add(domain, -nominated);
      if (crowded) return Objection{Objection::Rule::kSpread, constraint.topology_key};
    }
  }
  return std::nullopt;
}

// The nodes of a pool tend to have consecutive ids, so a crowded zone is passed in a few steps.
// Nominated pods can be left out, as they never lower the skew of their own domain.
HostId Spread::next_candidate(const Host& host) const {
  HostId next = host.id + 1;
  for (const State& state : states_) {
    const std::string& key = state.constraint->topology_key;
    const auto domain = host.node.labels.find(key);
    if (domain && (is_crowded(state, state.pods.placed, *domain) ||
                   is_crowded(state, state.pods.expected, *domain))) {
      next = std::max(next, end_of_run(view_.fleet().index().with(key, *domain), host.id));
    }
  }
  return next;
}

void Spread::count(const Footprint& other, const Host& host, int change) {
  for (State& state : states_) {
    if (!counts_for(*state.constraint, pod_, other)) continue;
    if (const auto domain = domain_of(*state.constraint, host))
      state.pods.add(*domain, /*is_placed=*/true, change);
  }
}

void Spread::count_rival(const Footprint& other, const Host& host, int change) {
  for (State& state : states_) {
    if (!counts_for(*state.constraint, pod_, other)) continue;
    if (const auto domain = domain_of(*state.constraint, host)) state.rivals.add(*domain, change);
  }
}

// Each domain can be filled to maxSkew above the most that the emptiest can come to.
int64_t Spread::capacity(std::span<const Room> rooms) const {
  int64_t capacity = INT64_MAX;
  for (const State& state : states_) {
    const SpreadConstraint& constraint = *state.constraint;
    if (!counts_for(constraint, pod_, pod_)) continue;
    std::unordered_map<std::string_view, int64_t> most;
    state.pods.placed.for_each([&](std::string_view domain, int count) { most[domain] = count; });
    for (const Room& room : rooms)
      most[room.host->node.labels.get(constraint.topology_key)] += room.pods;
    int64_t emptiest = most.size() < state.domains ? 0 : INT32_MAX;
    for (const auto& [domain, count] : most) emptiest = std::min(emptiest, count);
    int64_t total = 0;
    for (const auto& [domain, count] : most) {
      total += std::max<int64_t>(
          0, std::min(count, emptiest + constraint.max_skew) - state.pods.placed.in(domain));
    }
    capacity = std::min(capacity, total);
  }
  return capacity;
}

}  // namespace slicepack::rules
