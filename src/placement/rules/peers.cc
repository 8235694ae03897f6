#include "placement/rules/peers.h"

#include <algorithm>
#include <set>
#include <utility>

#include "placement/rules/attach_limits.h"
#include "placement/rules/claims.h"
#include "placement/rules/host_ports.h"

namespace slicepack::rules {
namespace {

void add_once(std::vector<std::string_view>& keys, std::string_view key) {
  if (!std::ranges::contains(keys, key)) keys.push_back(key);
}

}  // namespace

bool depends_on(const Catalog& catalog, const Footprint& pod, const Footprint& other) {
  return attracts(catalog, other, pod) || counts_for_any(pod, other);
}

bool Peers::needed(std::span<const Footprint* const> members) {
  return std::ranges::any_of(members,
                             [](const Footprint* pod) { return pod != nullptr && !pod->inert(); });
}

Peers::Peers(const View& view, std::vector<const Footprint*> members)
    : view_(view), members_(std::move(members)) {
  std::set<std::pair<std::string_view, std::string_view>> claimed;
  for (const Footprint*& pod : members_) {
    if (pod != nullptr && pod->inert()) pod = nullptr;
    std::optional<Objection> barred;
    if (pod != nullptr && volume_count(*pod) > 0) {
      volumes_ += volume_count(*pod);
      barred = check_anywhere(view, *pod);
      for (const std::string_view claim : single_pod_claims(view.fleet().catalog(), *pod)) {
        if (!barred && !claimed.emplace(pod->ns(), claim).second) {
          barred = Objection{Objection::Rule::kClaimInUse, std::string(claim)};
        }
      }
    }
    group_of_.push_back(find_group(pod, std::move(barred)));
    ++groups_[group_of_.back()].size;
  }
  for (int from = 0; std::cmp_less(from, groups_.size()); ++from) {
    for (int to = 0; std::cmp_less(to, groups_.size()); ++to) relate(from, to);
  }
  for (Group& each : groups_) {
    if (each.check) settle_affinity(each);
    // Between gangs, spread is only a guide to each gang's first member.
    each.spread_by_peers &= view.leniency() != Leniency::kBetweenGangs;
    ordered_ |= each.led_by_peers || each.spread_by_peers;
  }
}

// Members that each have their own volume stay one group, as long as the volumes reach the same
// nodes.
int Peers::find_group(const Footprint* pod, std::optional<Objection> barred) {
  std::optional<VolumeTopology> volumes;
  const auto suits = [&](const Group& known) {
    if (known.pod == nullptr || pod == nullptr) return known.pod == pod;
    if (known.barred.has_value() != barred.has_value() || !known.pod->looks_like(*pod))
      return false;
    if (&known.pod->rules() == &pod->rules()) return true;
    if (!known.pod->rules().equals_but_for_claims(pod->rules())) return false;
    if (!volumes) volumes.emplace(view_.fleet().catalog(), *pod);
    return known.check->volumes_.same_reach(*volumes);
  };
  for (size_t g = groups_.size(); g-- > 0;) {
    if (suits(groups_[g])) return static_cast<int>(g);
  }
  Group& made = groups_.emplace_back();
  made.pod = pod;
  made.barred = std::move(barred);
  if (pod != nullptr) made.check.emplace(view_, *pod);
  return static_cast<int>(groups_.size() - 1);
}

void Peers::relate(int from, int to) {
  Group& placed = groups_[from];
  Group& asking = groups_[to];
  if (placed.pod == nullptr || asking.pod == nullptr || (from == to && placed.size == 1)) return;
  const Catalog& catalog = view_.fleet().catalog();
  Bearing bearing{.group = to,
                  .port = clashing_port(*asking.pod, *placed.pod),
                  .keys_apart = rules::keys_apart(catalog, *asking.pod, *placed.pod),
                  .attracts = attracts(catalog, *placed.pod, *asking.pod),
                  .counted = counts_for_any(*asking.pod, *placed.pod)};
  for (const std::string_view key : bearing.keys_apart) add_once(keys_apart_, key);
  if (bearing.attracts) asking.attractors.push_back(from);
  asking.spread_by_peers |= bearing.counted;
  if (bearing.port != nullptr || !bearing.keys_apart.empty() || bearing.attracts ||
      bearing.counted) {
    placed.bearings.push_back(std::move(bearing));
  }
}

void Peers::settle_affinity(Group& group) {
  Affinity& affinity = group.check->affinity_;
  const bool waits_for_others = group.attractors.empty();
  if (!affinity.anchored() && (view_.leniency() == Leniency::kBetweenGangs ||
                               (view_.leniency() == Leniency::kHopeful && waits_for_others))) {
    affinity.waive();
  }
  if (affinity.waived()) return;
  for (const int attractor : group.attractors) {
    const std::vector<PodAffinityTerm>& terms = groups_[attractor].pod->rules().affinity;
    if (terms.empty()) affinity.forbid_first();
    // An attractor with the same terms can only go where an already placed pod lets this group go.
    group.led_by_peers |= !affinity.anchored() || terms != group.pod->rules().affinity;
  }
}

std::optional<Objection> Peers::regardless(int member, const Host& host) {
  Group& own = group(member);
  if (!own.check || own.barred) return own.barred;
  Check& check = *own.check;
  if (auto objection = check.shared_conflict_on(host)) return objection;
  if (auto objection =
          own.led_by_peers ? check.affinity_.check_keys(host) : check.affinity_.check(host)) {
    return objection;
  }
  return own.spread_by_peers ? check.spread_.check_keys(host) : check.spread_.check(host);
}

void Peers::place(int member, const Host& host) { count(member, host, +1); }
void Peers::unplace(int member, const Host& host) { count(member, host, -1); }

void Peers::count(int member, const Host& host, int change) {
  const Footprint* pod = members_[member];
  if (pod == nullptr) return;
  const auto add_or_remove = [change](auto& list, const auto* item) {
    if (change > 0) return list.push_back(item);
    list.erase(std::ranges::find(list, item));
  };
  if (volume_count(*pod) > 0) add_or_remove(mounting_[host.id], pod);
  for (const Bearing& bearing : group(member).bearings) {
    Group& other = groups_[bearing.group];
    if (bearing.port != nullptr) add_or_remove(other.ports_taken[host.id], bearing.port);
    for (const std::string_view key : bearing.keys_apart) {
      if (const auto domain = host.node.labels.find(key))
        other.domains_taken[key][*domain] += change;
    }
    if (bearing.attracts && other.led_by_peers)
      other.check->affinity_.count(host, Presence::kPlaced, change);
    if (bearing.counted && other.spread_by_peers) other.check->spread_.count(*pod, host, change);
  }
}

void Peers::count_rival(int member, const Host& host, int change) {
  for (const Bearing& bearing : group(member).bearings) {
    Group& other = groups_[bearing.group];
    if (bearing.attracts && other.led_by_peers)
      other.check->affinity_.count(host, Presence::kReserved, change);
    if (bearing.counted && other.spread_by_peers)
      other.check->spread_.count_rival(*members_[member], host, change);
  }
}

std::optional<Objection> Peers::conflict(int member, const Host& host) {
  if (members_[member] == nullptr) return std::nullopt;
  const Group& own = group(member);
  if (const auto ports = own.ports_taken.find(host.id);
      ports != own.ports_taken.end() && !ports->second.empty()) {
    return port_objection(*ports->second.front(), "");
  }
  for (const auto& [key, domains] : own.domains_taken) {
    const auto domain = host.node.labels.find(key);
    const auto taken = domain ? domains.find(*domain) : domains.end();
    if (taken != domains.end() && taken->second > 0) {
      return Objection{Objection::Rule::kAntiAffinity, std::string(key)};
    }
  }
  const auto beside = mounting_.find(host.id);
  if (beside == mounting_.end()) return check_attach_limits(view_, *members_[member], host);
  return check_attach_limits(view_, *members_[member], host, beside->second);
}

std::optional<Objection> Peers::any_conflict(int member, const Host& host) {
  Group& own = group(member);
  if (!own.check || own.barred) return own.barred;
  if (auto objection = own.check->shared_conflict_on(host)) return objection;
  return conflict(member, host);
}

bool Peers::stands_alone(int member, const Host& host) const {
  const std::vector<Bearing>& bearings = group(member).bearings;
  const auto own = std::ranges::find(bearings, group_of_[member], &Bearing::group);
  const auto has_key = [&](std::string_view key) { return host.node.labels.contains(key); };
  return own != bearings.end() &&
         (own->port != nullptr || std::ranges::any_of(own->keys_apart, has_key));
}

int Peers::room(std::span<const int> members, const Host& host) {
  if (members.empty() || conflict(members[0], host)) return 0;
  if (stands_alone(members[0], host)) return 1;
  if (members_[members[0]] == nullptr || members.size() == 1 || !is_near_attach_limit(host)) {
    return static_cast<int>(members.size());
  }
  std::vector<const Footprint*> beside = mounting_[host.id];
  int room = 0;
  for (const int member : members) {
    if (check_attach_limits(view_, *members_[member], host, beside)) break;
    beside.push_back(members_[member]);
    ++room;
  }
  return room;
}

std::optional<Objection> Peers::out_of_wave(int member, const Host& host) {
  Group& own = group(member);
  if (own.led_by_peers) {
    if (auto objection = own.check->affinity_.check(host)) return objection;
  }
  return own.spread_by_peers ? own.check->spread_.check(host) : std::nullopt;
}

bool Peers::all_apart(std::optional<std::string_view> key) const {
  const auto parts = [key](const Bearing& bearing) {
    return key ? std::ranges::contains(bearing.keys_apart, *key) : bearing.port != nullptr;
  };
  return size() > 1 && std::ranges::all_of(groups_, [&](const Group& each) {
           return std::ranges::count_if(each.bearings, parts) ==
                  std::ssize(groups_) - (each.size == 1 ? 1 : 0);
         });
}

std::vector<std::string_view> Peers::keys_together() const {
  std::vector<std::string_view> keys;
  for (const Group& each : groups_) {
    if (!each.led_by_peers) continue;
    for (const PodAffinityTerm& term : each.pod->rules().affinity)
      add_once(keys, term.topology_key);
  }
  return keys;
}

// True if all groups follow a root: one member, or members that attract each other, of whom only
// one can be first.
bool Peers::all_together(std::string_view key) const {
  const auto follows = [key](const Group& each) {
    return each.led_by_peers && !each.check->affinity_.anchored() &&
           std::ranges::contains(each.pod->rules().affinity, key, &PodAffinityTerm::topology_key);
  };
  const auto leads_all = [&](std::set<int> tied) {
    for (size_t before = 0; std::exchange(before, tied.size()) < tied.size();) {
      for (int g = 0; std::cmp_less(g, groups_.size()); ++g) {
        std::vector<int> others = groups_[g].attractors;
        std::erase(others, g);
        if (follows(groups_[g]) && !others.empty() && std::ranges::includes(tied, others))
          tied.insert(g);
      }
    }
    return tied.size() == groups_.size();
  };
  const auto loose =
      std::ranges::count_if(groups_, [&](const Group& each) { return !follows(each); });
  if (loose > 1) return false;
  if (loose == 1) {
    const auto root = std::ranges::find_if_not(groups_, follows);
    return root->size == 1 && leads_all({static_cast<int>(root - groups_.begin())});
  }
  for (int g = 0; std::cmp_less(g, groups_.size()); ++g) {
    std::set<int> root(groups_[g].attractors.begin(), groups_[g].attractors.end());
    root.insert(g);
    const auto sees_all = [&](int member) {
      std::set<int> seen(groups_[member].attractors.begin(), groups_[member].attractors.end());
      if (groups_[member].size == 1) seen.insert(member);
      return seen == root;
    };
    if (std::ranges::all_of(root, sees_all)) return leads_all(std::move(root));
  }
  return false;
}

std::vector<std::string_view> Peers::keys_spread() const {
  std::vector<std::string_view> keys;
  for (const Group& each : groups_) {
    if (!each.spread_by_peers) continue;
    for (const SpreadConstraint& constraint : each.pod->rules().spread)
      add_once(keys, constraint.topology_key);
  }
  return keys;
}

bool Peers::may_spread_over(std::span<const Spread::Room> rooms) const {
  const Group& first = groups_.front();
  const auto spreads_alike = [&](const Group& each) {
    if (!each.spread_by_peers || !each.pod->rules().equals_but_for_claims(first.pod->rules()))
      return false;
    return std::ranges::all_of(first.pod->rules().spread, [&](const SpreadConstraint& constraint) {
      return counts_for(constraint, *first.pod, *each.pod) ==
             counts_for(constraint, *first.pod, *first.pod);
    });
  };
  return !std::ranges::all_of(groups_, spreads_alike) ||
         std::cmp_greater_equal(first.check->spread_.capacity(rooms), size());
}

bool Peers::is_near_attach_limit(const Host& host) const {
  return rules::is_near_attach_limit(view_, host, volumes_);
}

const HostPort* Peers::shared_port() const {
  for (const Group& each : groups_) {
    for (const Bearing& bearing : each.bearings) {
      if (bearing.port != nullptr) return bearing.port;
    }
  }
  return nullptr;
}

}  // namespace slicepack::rules
