#include "engine/gangs/requests.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "model/keys.h"
#include "model/topology.h"
#include "placement/gke.h"
#include "placement/rules/stand_in.h"
#include "workload/pin.h"

namespace slicepack::engine {
namespace {

std::string level_key(std::string_view key) {
  if (key == keys::kHostname || key == keys::kRayNodeId) return std::string(kNodeNameKey);
  return stored_key(key == keys::kRaySlice ? keys::kSlice : key);
}

std::optional<Strategy> stated_slice_strategy(const GangSpec& spec) {
  for (const auto& [key, strategy] : spec.strategies) {
    if (key == keys::kSlice || key == keys::kRaySlice) return strategy;
  }
  return std::nullopt;
}

int topology_size(const GangSpec& spec) {
  return spec.topologies.empty() ? 0 : topology_chips(spec.topologies[0]).value_or(0);
}

// Chips for each TPU member. If the lead requests none, they are derived from the topology.
int chips_of(const Gang& gang) {
  const GangSummary& summary = gang.summary;
  if (const int64_t chips = summary.lead->pod.requests.tpus(); chips > 0) {
    return static_cast<int>(std::min<int64_t>(chips, INT32_MAX));
  }
  const int total = topology_size(summary.spec);
  if (total == 0 || summary.missing == 0) return 0;
  if (summary.lead->membership->companion) return total / summary.spec.size;
  return total > 2 * kUsualChips ? kUsualChips : 0;
}

Demand stand_in_demand(const Gang& gang) {
  const PodRecord& lead = *gang.summary.lead;
  Demand demand = workload::without_pin(*lead.base_need, lead.membership->pin);
  // The stand-in may be for another gang of the set.
  demand = workload::without_pin(std::move(demand), lead.membership->tie);
  if (const int chips = chips_of(gang); chips > 0 && demand.requests.tpus() == 0) {
    demand.requests = stand_in_requests(gang);
    demand.tolerations.push_back({.key = std::string(kTpu), .any_value = true});
  }
  return demand;
}

// A follower's pool is its own leader's, and a pinned pod's is that of its host. Neither says where
// another gang may go.
void untie_from_pool(Demand& demand) {
  for (Selector& option : demand.options) {
    Selector::Term all = option.all();
    std::erase_if(all, [](const Requirement& term) { return term.key == keys::kNodePool; });
    option = Selector(std::move(all), option.any());
  }
}

// Whether one of several options names no topology. Each option's own selector then restricts it to
// the topologies that it names.
bool has_shapeless_option(const Gang& gang) {
  const NeedPtr& need = gang.summary.lead->base_need;
  return need && need->options.size() > 1 && !gang.summary.spec.sub_slice &&
         std::ranges::any_of(need->options, [](const Selector& option) {
           return !option.allowed_values(keys::kTpuTopology) &&
                  !option.allowed_values(stored_key(keys::kRayTopology));
         });
}

void set_rules(const Gang& gang, GangRequest& request) {
  const GangSpec& spec = gang.summary.spec;
  const int chips = chips_of(gang);
  const auto cpu_members = std::ranges::count_if(gang.members, [](const PodRecord* record) {
    return !record->membership->companion && record->pod.requests.tpus() == 0;
  });
  const int hosts = std::max(1, spec.size - static_cast<int>(cpu_members));
  const auto one_host = [chips](const std::string& shape) {
    return topology_chips(shape) == chips;
  };
  const bool single_hosts =
      hosts > 1 && !spec.topologies.empty() && std::ranges::all_of(spec.topologies, one_host);

  std::map<std::string, Strategy> levels;
  const std::string slice_key = level_key(keys::kSlice);
  if (chips > 0 && !single_hosts) {
    levels[slice_key] = Strategy::kStrictPack;
  } else {
    levels[std::string(kNodeNameKey)] = Strategy::kPack;
  }
  for (const auto& [key, strategy] : spec.strategies) levels[level_key(key)] = strategy;

  if (const auto slice = levels.find(slice_key); chips > 0 && slice != levels.end()) {
    if (slice->second == Strategy::kStrictPack) {
      request.slice = SliceRule{
          .topologies = has_shapeless_option(gang) ? std::vector<std::string>() : spec.topologies,
          .sub_slice = spec.sub_slice,
          .chips_per_host = chips,
          .hosts = hosts,
          .exact = !spec.size_stated};
      levels.erase(slice);
    } else {
      request.spans_slices = true;
    }
  }
  for (const auto& [key, strategy] : levels) request.levels.push_back({key, strategy});
}

void add_member(Draft& draft, const PodRecord* pod, std::optional<int> rank, Want want) {
  want.outside &= draft.request.slice.has_value();
  draft.request.members.push_back(std::move(want));
  draft.members.push_back({pod, rank});
}

// The first pod of a gang in a slice is often a leader, with labels and rules that its workers
// lack. The slice keeps such a gang together, so nothing is lost if stand-ins do not copy those.
FootprintPtr stand_in_footprint(const Fleet& fleet, const PodRecord& lead, const Draft& draft) {
  using enum rules::Likeness;
  const bool twin = draft.gang != nullptr && !draft.request.slice;
  return rules::stand_in_for(fleet, *lead.footprint, lead.pod.ref.name,
                             lead.membership->companion ? kStranger : (twin ? kTwin : kRelative));
}

void add_stand_ins(const Cache& cache, const Gang& gang, const Demand& demand, int count,
                   const std::set<int>& taken_ranks, Draft& draft) {
  const NeedPtr plain = cache.intern(demand, nullptr);
  const FootprintPtr footprint = stand_in_footprint(cache.fleet(), *gang.summary.lead, draft);
  const auto& bundles = gang.summary.spec.bundles;
  for (int rank = 0; count > 0; ++rank) {
    if (taken_ranks.contains(rank)) continue;
    const bool bundled = bundles && std::cmp_less(rank, bundles->size());
    add_member(draft, nullptr, rank,
               {.need = bundled ? cache.intern(demand, &(*bundles)[rank]) : plain,
                .footprint = footprint});
    --count;
  }
}

// Sorts the members so that ranks follow the hosts' names, whichever pods exist so far.
void order_by_rank(Draft& draft) {
  std::vector<std::pair<Draft::Member, Want>> members;
  members.reserve(draft.members.size());
  for (size_t m = 0; m < draft.members.size(); ++m) {
    members.emplace_back(draft.members[m], std::move(draft.request.members[m]));
  }
  std::ranges::stable_sort(members, {}, [&](const auto& m) {
    // Pinned members without ranks are sorted by pin, so that no wait reason depends on which pod
    // came first.
    const std::string_view pin =
        draft.gang->summary.pinned ? std::string_view(m.second.need->key) : "";
    return std::pair(m.first.rank.value_or(-1), pin);
  });
  for (size_t m = 0; m < members.size(); ++m) {
    std::tie(draft.members[m], draft.request.members[m]) = std::move(members[m]);
  }
}

void pin_to_bound_members(const Fleet& fleet, const Gang& gang, GangRequest& request) {
  for (const PodRecord* record : gang.summary.bound) {
    const Host* host = fleet.find(record->node());
    request.bound.push_back(host);
    const size_t options = record->need && host->present ? record->need->options.size() : 0;
    uint32_t barred = request.barred_options;
    for (size_t option = 0; option < options; ++option) {
      if (!record->need->selector(option).matches(host->node.labels)) barred |= 1U << option;
    }
    // A node that was relabelled must not leave the gang with no option.
    if (std::cmp_less(std::popcount(barred), options)) request.barred_options = barred;
    if (!request.slice || request.home != nullptr || sits_outside(*record, gang.summary.spec))
      continue;
    request.home = slice_of(fleet, *record);
    if (request.home != nullptr) {
      request.home_name = request.home->name;
    } else if (request.home_name.empty()) {
      request.home_name = record->slice;
    }
  }
  if (!request.slice || request.home != nullptr) return;
  for (const Slice* slice : fleet.slices_named(request.home_name)) {
    if (request.slice->accepts(Shape::of(*slice))) request.home = slice;
  }
}

}  // namespace

bool is_tpu_gang(const Gang& gang) { return gang.summary.spec.size > 0 && chips_of(gang) > 0; }

Resources stand_in_requests(const Gang& gang) {
  const Resources& own = gang.summary.lead->pod.requests;
  const int chips = chips_of(gang);
  return chips > 0 && own.tpus() == 0 ? Resources{{kTpu, chips}, {kPods, 1}} : own;
}

bool is_anchor(const Fleet& fleet, const PodRecord& record) {
  const Host* host = fleet.find(record.node());
  if (host == nullptr || !host->present) return false;
  if (record.pod.requests.tpus() > 0 || record.arrival == Arrival::kScheduled) return true;
  const Membership& membership = *record.membership;
  if (!membership.on_tpu && record.slice.empty()) return true;
  return record.arrival == Arrival::kUnknown && membership.pods_in_sequence && membership.size > 0;
}

bool is_anchored(const Fleet& fleet, const Gang& gang) {
  return std::ranges::any_of(
      gang.summary.bound, [&fleet](const PodRecord* record) { return is_anchor(fleet, *record); });
}

bool awaits_pins(const GangGroup& group) {
  return std::ranges::any_of(group.summary.active, [&](const Gang* gang) {
    return gang->summary.pinned &&
           (group.summary.gangs_missing > 0 || (gang->summary.missing > 0 && !is_tpu_gang(*gang)));
  });
}

bool can_be_replaced(const Gang& gang) {
  return gang.summary.lead->need && !gang.summary.pinned &&
         std::ranges::all_of(gang.summary.bound, [](const PodRecord* record) {
           return record->pod.controller && !record->pending;
         });
}

bool sits_outside(const PodRecord& record, const GangSpec& spec) {
  return !record.membership->on_tpu && record.pod.requests.tpus() == 0 &&
         !stated_slice_strategy(spec);
}

const Slice* slice_of(const Fleet& fleet, const PodRecord& record) {
  const Host& host = *fleet.find(record.node());
  if (record.slice.empty() && record.pod.requests.tpus() == 0) return nullptr;
  for (const Host::Link link : host.links) {
    if (link.slice->name == record.slice) return link.slice;
  }
  // The pod's sub-slice has been relabelled away; the pool around it is not the gang's.
  if (!record.slice.empty() && record.membership->sub_slice) return nullptr;
  for (const Host::Link link : host.links) {
    if (std::ranges::contains(record.membership->topologies, link.slice->topology))
      return link.slice;
  }
  return host.slice();
}

bool is_stale_follower(const Fleet& fleet, const Gang& gang, const PodRecord& member) {
  const Selector::Term& tie = member.membership->tie;
  if (tie.empty() || !gang.started()) return false;
  const Host& host = *fleet.find(gang.summary.bound.front()->node());
  return host.present && !Selector(tie).matches(host.node.labels);
}

Draft draft_rest(const Cache& cache, const Gang& gang) {
  const GangSummary& summary = gang.summary;
  Draft draft{.gang = &gang, .spec = summary.spec};
  set_rules(gang, draft.request);
  std::set<int> ranks;
  if (summary.missing > 0) {
    for (const auto* list : {&gang.members, &gang.succeeded}) {
      // A full set of succeeded pods is an earlier run.
      if (list == &gang.succeeded && std::ssize(*list) >= summary.spec.size) continue;
      for (const PodRecord* record : *list) {
        const Membership& membership = *record->membership;
        if (membership.rank && !membership.companion) ranks.insert(*membership.rank);
      }
    }
  }
  for (const PodRecord* record : summary.unbound) {
    if (is_stale_follower(cache.fleet(), gang, *record)) {
      // A stale follower can never run, so the host is planned for the pod that replaces it.
      add_member(draft, nullptr, record->membership->rank,
                 {.need = cache.intern(stand_in_demand(gang), nullptr),
                  .footprint = stand_in_footprint(cache.fleet(), *summary.lead, draft)});
      continue;
    }
    add_member(draft, record, record->membership->rank,
               {record->need, record->vetting().refused_hosts, sits_outside(*record, summary.spec),
                record->footprint});
  }
  if (summary.missing > 0) {
    add_stand_ins(cache, gang, stand_in_demand(gang), summary.missing, ranks, draft);
  }
  // In a started gang, pods that exist come first: there may not be room for all.
  if (!gang.started()) order_by_rank(draft);
  pin_to_bound_members(cache.fleet(), gang, draft.request);
  return draft;
}

Draft draft_like(const Cache& cache, const Gang& gang) {
  Draft draft{.spec = gang.summary.spec};
  set_rules(gang, draft.request);
  // A follower may be tied to its leader's pool, so the first member is the better model.
  Gang model{.members = gang.members, .summary = gang.summary};
  if (gang.summary.first->pod.requests.tpus() > 0 && gang.summary.first->base_need) {
    model.summary.lead = gang.summary.first;
  }
  const int size = draft.request.slice ? draft.request.slice->hosts : gang.summary.spec.size;
  Demand demand = stand_in_demand(model);
  const bool follows = gang.summary.as_created && model.summary.lead->membership->rank > 0;
  const bool fills_pool =
      gang.summary.pinned && draft.request.slice && !gang.summary.spec.sub_slice;
  if (follows || fills_pool) untie_from_pool(demand);
  if (size > 0) add_stand_ins(cache, model, demand, size, {}, draft);
  return draft;
}

Draft draft_from_template(const Cache& cache, const workload::Role& role) {
  const NeedPtr need = cache.intern(role.intent.demand, nullptr);
  const PodRecord model{.pod = role.pod,
                        .need = need,
                        .base_need = need,
                        .footprint = cache.fleet().footprints().intern(role.pod),
                        .membership = std::make_shared<const Membership>(*role.intent.gang)};
  return draft_like(
      cache,
      {.members = {&model},
       .summary = {.spec = GangSpec::of(*model.membership), .lead = &model, .first = &model}});
}

Draft draft_successor(const Cache& cache, const Gang& gang) {
  Draft draft = draft_like(cache, gang);
  auto want = draft.request.members.begin();
  for (const PodRecord* record : gang.members) {
    if (want == draft.request.members.end()) break;
    if (draft.request.slice && sits_outside(*record, gang.summary.spec)) continue;
    // Members may differ, and room for the lead alone would not let them all start.
    const bool keeps_selector = !draft.request.slice && !gang.summary.pinned &&
                                !gang.summary.spec.bundles && record->membership->tie.empty();
    if (record->need && keeps_selector) {
      want->need = record->need;
    } else if (record->need && record->need->requests != want->need->requests &&
               record->need->requests.tpus() == want->need->requests.tpus()) {
      Demand demand = *want->need;
      demand.requests = record->need->requests;
      want->need = cache.intern(std::move(demand), nullptr);
    }
    (want++)->footprint =
        rules::stand_in_for(cache.fleet(), *record->footprint, "", rules::Likeness::kRelative);
  }
  return draft;
}

}  // namespace slicepack::engine
