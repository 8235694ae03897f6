#include "placement/rules/spread.h"

#include <algorithm>
#include <unordered_set>
#include <utility>

namespace slicepack::rules {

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

void Spread::Tally::add(std::string_view domain, int change) {
  int& count = counts_[domain];
  if (count > 0 && --domains_with_[count] == 0) domains_with_.erase(count);
  count += change;
  if (count > 0) {
    ++domains_with_[count];
  } else {
    counts_.erase(domain);
  }
}

int Spread::Tally::in(std::string_view domain) const {
  const auto found = counts_.find(domain);
  return found == counts_.end() ? 0 : found->second;
}

int Spread::Tally::least(size_t domains) const {
  return counts_.size() < domains ? 0 : domains_with_.begin()->first;
}

Spread::Spread(const View& view, const Footprint& pod) : view_(view), pod_(pod) {
  for (const SpreadConstraint& constraint : pod.rules().spread) {
    const size_t domains = domain_counts()[states_.size()];
    State& state = states_.emplace_back(State{
        .constraint = &constraint,
        .domains = std::cmp_less(domains, std::max(1, constraint.min_domains)) ? SIZE_MAX : domains,
        .self = pod.matches(constraint.selector) ? 1 : 0});
    for_each_counted(view, constraint, pod, [&](const Resident& other) {
      const auto domain = domain_of(constraint, *other.host);
      if (domain) state.expected.add(*domain, +1);
      if (domain && other.presence == Presence::kPlaced) state.placed.add(*domain, +1);
    });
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
    std::unordered_set<std::string_view> domains;
    for (const Host* host :
         fleet.select(constraint.honors_node_affinity ? rules.node_selector : Selector())) {
      if (const auto domain = domain_of(constraint, *host)) domains.insert(*domain);
    }
    rules.domains.counts.push_back(domains.size());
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

std::optional<Objection> Spread::check(const Host& host) {
  if (auto objection = check_keys(host)) return objection;
  for (State& state : states_) {
    const SpreadConstraint& constraint = *state.constraint;
    const std::string_view domain = host.node.labels.get(constraint.topology_key);
    const int nominated = nominated_on(constraint, host);
    for (Tally* tally : {&state.placed, &state.expected}) {
      if (nominated > 0) tally->add(domain, nominated);
      const int skew =
          tally->in(domain) + state.rivals.in(domain) + state.self - tally->least(state.domains);
      if (nominated > 0) tally->add(domain, -nominated);
      if (skew > constraint.max_skew)
        return Objection{Objection::Rule::kSpread, constraint.topology_key};
    }
  }
  return std::nullopt;
}

void Spread::count(const Footprint& other, const Host& host, int change) {
  for (State& state : states_) {
    if (!counts_for(*state.constraint, pod_, other)) continue;
    if (const auto domain = domain_of(*state.constraint, host)) {
      state.placed.add(*domain, change);
      state.expected.add(*domain, change);
    }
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
    std::unordered_map<std::string_view, int64_t> most(state.placed.all().begin(),
                                                       state.placed.all().end());
    for (const Room& room : rooms)
      most[room.host->node.labels.get(constraint.topology_key)] += room.pods;
    int64_t emptiest = most.size() < state.domains ? 0 : INT32_MAX;
    for (const auto& [domain, count] : most) emptiest = std::min(emptiest, count);
    int64_t total = 0;
    for (const auto& [domain, count] : most) {
      total += std::max<int64_t>(
          0, std::min(count, emptiest + constraint.max_skew) - state.placed.in(domain));
    }
    capacity = std::min(capacity, total);
  }
  return capacity;
}

}  // namespace slicepack::rules
