#include "placement/forming.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>
#include <tuple>
#include <utility>

#include "model/keys.h"
#include "model/topology.h"
#include "placement/derived_labels.h"
#include "placement/gke.h"
#include "placement/rules/check.h"

namespace slicepack {
namespace {

using PartitionList = PartitionCensus::List;

constexpr std::string_view kReservationName = "cloud.google.com/reservation-name";

// The value that forming a slice gives the label; nothing if forming leaves the label alone.
std::optional<std::string> value_once_formed(std::string_view key, std::string_view topology) {
  if (key.starts_with('~')) key.remove_prefix(1);
  if (key == keys::kTpuTopology || key == keys::kRayTopology) return std::string(topology);
  // No other accelerator is sliced dynamically.
  if (key == keys::kRayPodType) return ray_pod_type("tpu7x", topology);
  // No selector can know the new slice's name.
  if (key == keys::kDynamicSlice || key == keys::kSlice || key == keys::kRaySlice) return "(new)";
  return std::nullopt;
}

bool comes_with_slice(std::string_view key) { return value_once_formed(key, "").has_value(); }

Selector::Term term_before_forming(Selector::Term term, std::string_view topology) {
  std::erase_if(term, [&](const Requirement& each) {
    const auto value = value_once_formed(each.key, topology);
    return value && holds(each, *value);
  });
  for (Requirement& each : term) {
    if (comes_with_slice(each.key)) each = {.key = each.key};  // Matches no node.
  }
  return term;
}

// Drops the pod's affinity, anti-affinity and spread rules on slice labels. A newly formed slice
// that the gang has to itself meets them all.
FootprintPtr footprint_before_forming(const Fleet& fleet, const FootprintPtr& pod) {
  const auto is_on_slices = [](const auto& rule) { return comes_with_slice(rule.topology_key); };
  if (!pod || pod->inert()) return pod;
  PodRules rules = pod->rules();
  const size_t met = std::erase_if(rules.affinity, is_on_slices) +
                     std::erase_if(rules.anti_affinity, is_on_slices) +
                     std::erase_if(rules.spread, is_on_slices);
  if (met == 0) return pod;
  using enum FootprintIndex::Labelled;
  FootprintPtr derived =
      fleet.footprints().derive(*pod, std::move(rules), pod->anonymous() ? kUnknown : kAsModel);
  fleet.partitions().keep(derived);
  return derived;
}

bool accepts_slice_of(const GangRequest& gang, const std::string& topology, const Host& host) {
  if (host.chips == 0) return false;
  return gang.slice->accepts(
      {.hosts = topology_chips(topology).value_or(0) / host.chips,
       .chips_per_host = host.chips,
       .accelerator = std::string(host.node.labels.get(keys::kTpuAccelerator)),
       .topology = topology});
}

int idle_hosts(const View& view, const Partition& partition) {
  return static_cast<int>(
      std::ranges::count_if(partition.hosts, [&](const Host* host) { return !view.taken(*host); }));
}

// Tells what keeps one gang from each partition.
class Surveyor {
 public:
  Surveyor(const View& view, const GangRequest& gang, size_t option, const std::string& topology)
      : view_(view),
        partitions_(view.fleet().partitions()),
        gang_(gang),
        option_(option),
        topology_(topology) {
    for (const Want& want : gang.members) {
      if (want.outside) continue;
      ++members_;
      if (needs_.empty() && want.footprint && !want.footprint->inert()) {
        footprint_ = footprint_before_forming(view.fleet(), want.footprint);
        check_.emplace(view, *footprint_);
      }
      const Need* need = before_forming(want.need, topology).get();
      if (needs_.empty() || needs_.back().first != need ||
          !std::ranges::equal(needs_.back().second, want.refused))
        needs_.emplace_back(need, want.refused);
    }
  }

  PartitionCensus run(std::string_view shape) {
    PartitionCensus census;
    std::map<std::array<std::string_view, 3>, PartitionList> blocks;
    for (const Partition* partition : partitions_.of_shape(shape)) {
      view_.fleet().effort().spend(std::ssize(partition->hosts));
      if (!is_selected(*partition)) continue;
      if (!partition->whole()) {
        census.broken.push_back(partition);
      } else if (is_in_use(*partition)) {
        census.in_use.push_back(partition);
      } else if (is_out_of_play(*partition)) {
        census.resting.push_back(partition);
      } else if (!suits(*partition)) {
        census.unfit.push_back(partition);
      } else {
        const Labels& labels = partition->hosts[0]->node.labels;
        blocks[{partition->accelerator, labels.get(keys::kBlock), labels.get(kReservationName)}]
            .push_back(partition);
      }
    }
    census.free.assign_range(blocks | std::views::values);
    return census;
  }

 private:
  // Whether the view asks if the gang could ever fit. Other controllers' slices and our failures to
  // form may end, so they make nothing infeasible.
  [[nodiscard]] bool asks_for_ever() const { return view_.leniency() == Leniency::kHopeful; }

  // A partition rests briefly after forming has failed. The gang waits that out as it would a
  // terminating pod: it holds the partition, and evicts nobody elsewhere. It stops waiting once the
  // partition itself seems to be at fault.
  [[nodiscard]] bool is_out_of_play(const Partition& partition) const {
    constexpr int kFailuresToWaitOut = 2;
    const FormingHistory& history = partition.history;
    const bool seems_faulty =
        history.failures > kFailuresToWaitOut && !history.last_failure.is_refusal;
    return history.rests_until && !asks_for_ever() &&
           (view_.horizon() == Horizon::kNow || seems_faulty);
  }

  [[nodiscard]] bool is_selected(const Partition& partition) const {
    if (partition.hosts.empty() || !accepts_slice_of(gang_, topology_, *partition.hosts[0]) ||
        !view_.admits(*partition.hosts[0]) || view_.bars_any(partition.hosts))
      return false;
    return std::ranges::any_of(partition.hosts, [this](const Host* host) {
      return std::ranges::any_of(needs_ | std::views::keys, [&](const Need* need) {
        return need->selector(option_).matches(host->node.labels);
      });
    });
  }

  [[nodiscard]] bool is_in_use(const Partition& partition) const {
    if (idle_hosts(view_, partition) < std::ssize(partition.hosts)) return true;
    if (asks_for_ever()) return false;
    // An existing whole slice of this topology is offered as it is, and not formed again.
    const Slice* formed = partition.hosts[0]->slice();
    if (formed != nullptr && formed->whole() && formed->topology == topology_) return true;
    const auto is_others = [this](std::string_view name) {
      return !partitions_.is_ours(std::string(name));
    };
    return std::ranges::any_of(partitions_.slices_over(partition), is_others) ||
           !lodgers_of(view_, partition).empty();
  }

  // The planner has the last word. This early check keeps one unfit cube from spoiling the slice
  // that it joins.
  bool suits(const Partition& partition) {
    const auto takes_a_member = [this](const Host* host) {
      const auto fits = [&](const auto& member) {
        const auto& [need, refused] = member;
        return !std::ranges::binary_search(refused, host->id) &&
               obstacle(*host, *need, option_) == Obstacle::kNone &&
               view_.free(*host).covers(need->requests);
      };
      return std::ranges::any_of(needs_, fits) && !(check_ && check_->conflict_on(*host));
    };
    // Members that have succeeded need no host.
    const bool fills_slice = std::min(members_, gang_.slice->hosts) * partition.chips_per_host ==
                             topology_chips(topology_);
    return fills_slice ? std::ranges::all_of(partition.hosts, takes_a_member)
                       : std::ranges::any_of(partition.hosts, takes_a_member);
  }

  const View& view_;
  const Partitions& partitions_;
  const GangRequest& gang_;
  size_t option_;
  const std::string& topology_;
  std::vector<std::pair<const Need*, std::span<const HostId>>> needs_;  // With refused hosts.
  int members_ = 0;                                                     // In the slice.
  FootprintPtr footprint_;
  std::optional<rules::Check> check_;
};

// Lower is better: the partition's failures, the largest idle partition that taking it would break
// up, and the idle hosts of its cube.
std::array<int, 3> breakage(const View& view, const Partition& partition) {
  int largest_idle = partition.expected_hosts;
  int idle = largest_idle;
  for (const Host::PartitionLink link : partition.hosts[0]->partitions) {
    if (link.partition->expected_hosts <= partition.expected_hosts) continue;
    idle = idle_hosts(view, *link.partition);
    if (link.partition->whole() && idle == link.partition->expected_hosts) largest_idle = idle;
  }
  return {partition.history.failures, largest_idle, idle};
}

// Neighbours end up side by side, so that a gang set fragments the block as little as it can.
void sort_by_breakage(const View& view, PartitionList& block) {
  using Rank = std::tuple<std::array<int, 3>, bool, std::vector<std::string_view>>;
  std::vector<std::pair<Rank, const Partition*>> ranked;
  ranked.reserve(block.size());
  for (const Partition* partition : block) {
    const Host& host = *partition->hosts[0];
    std::vector<std::string_view> place{host.node.labels.get(keys::kSubBlock)};
    for (const Host::PartitionLink link : host.partitions | std::views::reverse)
      place.push_back(link.partition->id);
    const bool must_be_freed = host.slice() != nullptr;
    ranked.emplace_back(Rank(breakage(view, *partition), must_be_freed, std::move(place)),
                        partition);
  }
  std::ranges::stable_sort(ranked, {}, &std::pair<Rank, const Partition*>::first);
  block.assign_range(ranked | std::views::values);
}

// Takes out of the block the partitions of our Slices of this topology that are still being formed.
std::vector<const Slice*> take_those_under_way(const Partitions& partitions,
                                               const std::string& topology, PartitionList& block) {
  std::set<std::string> names;
  for (const Partition* partition : block) names.insert_range(partition->listed_by);
  std::vector<const Slice*> slices;
  for (const std::string& name : names) {
    const DynamicSlice& object = *partitions.find_slice(name);
    if (object.topology != topology || !partitions.is_ours(name) || !partitions.is_viable(object))
      continue;
    const PartitionList own = partitions.of(object);
    const auto is_free = [&](const Partition* partition) {
      return std::ranges::contains(block, partition);
    };
    if (std::ssize(own) != recipe_for(topology)->count || !std::ranges::all_of(own, is_free))
      continue;
    slices.push_back(&partitions.plan(topology, own));
    std::erase_if(
        block, [&](const Partition* partition) { return std::ranges::contains(own, partition); });
  }
  return slices;
}

}  // namespace

const NeedPtr& before_forming(const NeedPtr& need, const std::string& topology) {
  NeedPtr& known = need->before_forming[topology];
  if (known) return known;
  Demand demand = *need;
  for (Selector& option : demand.options) {
    auto any = option.any();
    if (any) {
      for (Selector::Term& term : *any) term = term_before_forming(std::move(term), topology);
    }
    // A term with nothing left in it always holds.
    if (any && std::ranges::any_of(*any, &Selector::Term::empty)) any.reset();
    Selector::Conditions others;
    Selector::Term of_slice;
    for (const Condition& condition : option.conditions()) {
      if (comes_with_slice(condition.key())) {
        of_slice.push_back(condition.requirement());
      } else {
        others.push_back(condition);
      }
    }
    option =
        Selector(term_before_forming(std::move(of_slice), topology), std::move(any)).with(others);
  }
  return known = std::make_shared<const Need>(Need{std::move(demand), need->key});
}

GangRequest before_forming(const Fleet& fleet, GangRequest gang, const std::string& topology) {
  for (Want& want : gang.members) {
    if (want.outside) continue;
    want.need = before_forming(want.need, topology);
    want.footprint = footprint_before_forming(fleet, want.footprint);
  }
  std::erase_if(gang.levels, [](const Level& level) { return comes_with_slice(level.key); });
  return gang;
}

bool could_form_with(const GangRequest& gang, size_t option, const Host& host) {
  if (!gang.slice || !is_sliced_dynamically(host.node)) return false;
  return std::ranges::any_of(gang.slice->topologies, [&](const std::string& topology) {
    const Need* last = nullptr;
    const auto selects_it = [&](const Want& want) {
      return !want.outside && std::exchange(last, want.need.get()) != want.need.get() &&
             before_forming(want.need, topology)->selector(option).matches(host.node.labels);
    };
    return accepts_slice_of(gang, topology, host) && std::ranges::any_of(gang.members, selects_it);
  });
}

std::vector<OwnerId> lodgers_of(const View& view, const Partition& partition) {
  std::vector<OwnerId> owners;
  const Slice* last = nullptr;
  for (const Host* own : partition.hosts) {
    const Slice* slice = own->slice();
    if (slice == nullptr || slice->taken_hosts == 0 || std::exchange(last, slice) == slice)
      continue;
    for (const Host* host : slice->hosts) {
      for (const Load& load : host->loads) {
        if (load.amount.tpus() > 0 && !load.is_unbound_pod() && view.counts(load) &&
            !std::ranges::contains(owners, load.owner))
          owners.push_back(load.owner);
      }
    }
  }
  return owners;
}

PartitionCensus count_partitions(const View& view, const GangRequest& gang, size_t option,
                                 const std::string& topology) {
  const auto recipe = recipe_for(topology);
  return recipe ? Surveyor(view, gang, option, topology).run(recipe->shape) : PartitionCensus();
}

std::vector<const Slice*> formable_slices(const View& view, const GangRequest& gang, size_t option,
                                          size_t limit, const PartitionChoice& choose) {
  const Partitions& partitions = view.fleet().partitions();
  std::vector<const Slice*> slices;
  if (!partitions.can_form()) return slices;
  struct Candidate {
    std::pair<std::array<int, 3>, size_t> rank;  // The fullest block goes first.
    const std::string* topology;
    PartitionList partitions;
  };
  std::vector<Candidate> candidates;
  for (const std::string& topology : gang.slice->topologies) {
    for (PartitionList& block : count_partitions(view, gang, option, topology).free) {
      if (!choose) slices.append_range(take_those_under_way(partitions, topology, block));
      sort_by_breakage(view, block);
      if (choose) choose(block);
      const int count = recipe_for(topology)->count;
      for (const auto chunk : block | std::views::chunk(count) |
                                  std::views::take(std::min(limit, block.size() / count))) {
        candidates.push_back({{breakage(view, *chunk.back()), block.size()},
                              &topology,
                              {chunk.begin(), chunk.end()}});
      }
    }
  }
  std::ranges::stable_sort(candidates, {}, &Candidate::rank);
  for (Candidate& candidate : candidates) {
    if (slices.size() < limit)
      slices.push_back(&partitions.plan(*candidate.topology, std::move(candidate.partitions)));
  }
  return slices;
}

}  // namespace slicepack
