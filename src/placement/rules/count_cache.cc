#include "placement/rules/count_cache.h"

#include <algorithm>
#include <set>
#include <utility>

#include "model/digest.h"
#include "model/sort_unique.h"
#include "placement/rules/residents.h"

namespace slicepack::rules {
namespace {

// Up to this weight of candidates, counting afresh is as cheap as looking a count up.
constexpr size_t kFewCandidates = 32;
// Past either bound on its memory, the cache starts again.
constexpr size_t kMostCacheEntries = 4096;
constexpr size_t kMostCountsPerLoad = 8;

Digest digest_of(const Topology& topology) {
  return Digest().add(topology.key).add(topology.nodes.text());
}

Digest digest_of(const Subject& subject) {
  Digest digest = digest_of(subject.topology).add(subject.ns);
  const auto add = [&digest](const PodSelector& selector) {
    for (const Requirement& requirement : selector) {
      digest.add(requirement.key);
      for (const std::string& value : requirement.values) digest.add(value);
    }
  };
  add(subject.spread_selector);
  for (const PodAffinityTerm& term : subject.affinity) add(term.selector);
  return digest;
}

// The loads on the host that count in the view.
void for_each_counted_on(const View& view, const Counting& counting, const Host& host, auto visit) {
  if (!host.present) return;
  for (const Load& load : host.loads) {
    if (load.occupant.footprint && load.kind != LoadKind::kNominated &&
        (view.*counting.counts)(load) && counting.wanted(*load.occupant.footprint)) {
      visit(load);
    }
  }
}

// The loads anywhere that count in the view, and the pods that the view has added.
void for_each_counted_in(const View& view, const Counting& counting, auto visit) {
  for_each_among(
      view, counting.candidates, std::cref(counting.wanted),
      [&](const Load& load) { return (view.*counting.counts)(load); },
      [&](const Resident& resident) {
        if (const auto domain = counting.domain_of(*resident.host)) visit(resident, *domain);
      });
}

}  // namespace

// One subject's pods, in a view that ignores no owner and adds no pod. The nodes do not change
// while it is in the cache.
class CountCache::Entry {
 public:
  Entry(const View& view, Subject subject)
      : view_(view.fleet(), view.horizon()), subject_(std::move(subject)) {
    view_.set_leniency(view.leniency());
    if (view.shows_only_bound_pods()) view_.show_only_bound_pods();
  }

  [[nodiscard]] bool answers(const View& view, const Subject& subject) const {
    return view_.horizon() == view.horizon() && view_.leniency() == view.leniency() &&
           view_.shows_only_bound_pods() == view.shows_only_bound_pods() && subject_ == subject;
  }
  [[nodiscard]] const Tallies& tallies() const { return tallies_; }
  [[nodiscard]] size_t size() const { return tallies_.expected.total(); }

  // Returns how many pods or hosts it has looked at.
  size_t update(const Counting& counting) {
    const Fleet& fleet = view_.fleet();
    const auto reads_catalog = [](const PodAffinityTerm& term) {
      return term.namespace_selector.has_value();
    };
    if (std::exchange(catalog_edition_, fleet.catalog().edition()) != fleet.catalog().edition() &&
        std::ranges::any_of(subject_.affinity, reads_catalog)) {
      load_edition_.reset();
    }
    const auto since = std::exchange(load_edition_, fleet.load_edition());
    std::optional<std::vector<HostId>> changed;
    if (since && *load_edition_ - *since <= counting.candidates.weight)
      changed = fleet.hosts_loaded_since(*since);
    if (!changed) {
      count_everywhere(counting);
      return counting.candidates.weight;
    }
    for (const HostId id : *changed) count_again(counting, id);
    return changed->size();
  }

  // Takes from `tallies` the pods that the view ignores. Returns how many hosts it has looked at.
  size_t leave_out_ignored(const View& view, const Counting& counting, Tallies& tallies) const {
    if (view.ignored() == nullptr) return 0;
    std::vector<HostId> ids;
    for (const OwnerId owner : *view.ignored()) {
      for (auto at = owners_.lower_bound({owner, 0}); at != owners_.end() && at->first == owner;
           ++at) {
        ids.push_back(at->second);
      }
    }
    sort_unique(ids);
    for (const HostId id : ids) {
      const OnHost& there = hosts_.at(id);
      for (const Counted& pod : there.pods) tallies.add(there.domain, pod.is_placed, -1);
      for_each_counted_on(view, counting, *view.fleet().find(id), [&](const Load& load) {
        tallies.add(there.domain, !load.is_unbound_pod(), +1);
      });
    }
    return ids.size();
  }

 private:
  struct Counted {
    OwnerId owner;
    bool is_placed = false;
  };
  struct OnHost {
    std::string_view domain;
    std::vector<Counted> pods;
  };

  void add(HostId id, std::string_view domain, const Load& load) {
    OnHost& there = hosts_[id];
    there.domain = domain;
    there.pods.push_back({load.owner, !load.is_unbound_pod()});
    owners_.emplace(load.owner, id);
    tallies_.add(domain, there.pods.back().is_placed, +1);
  }

  void count_everywhere(const Counting& counting) {
    tallies_ = {};
    hosts_.clear();
    owners_.clear();
    for_each_counted_in(view_, counting, [this](const Resident& pod, std::string_view domain) {
      add(pod.host->id, domain, *pod.load);
    });
  }

  void count_again(const Counting& counting, HostId id) {
    if (const auto known = hosts_.extract(id)) {
      for (const Counted& pod : known.mapped().pods) {
        tallies_.add(known.mapped().domain, pod.is_placed, -1);
        owners_.erase({pod.owner, id});
      }
    }
    const Host* host = view_.fleet().find(id);
    const auto domain = host != nullptr ? counting.domain_of(*host) : std::nullopt;
    if (!domain) return;
    for_each_counted_on(view_, counting, *host, [&](const Load& load) { add(id, *domain, load); });
  }

  View view_;
  Subject subject_;
  std::optional<uint64_t> load_edition_;  // Absent if everything must be counted.
  uint64_t catalog_edition_ = 0;
  Tallies tallies_;
  std::unordered_map<HostId, OnHost> hosts_;
  std::set<std::pair<OwnerId, HostId>> owners_;
};

Tallies CountCache::count(const View& view, const Counting& counting) {
  const size_t ignored = view.ignored() != nullptr ? view.ignored()->size() : 0;
  Tallies tallies;
  if (counting.candidates.weight <= kFewCandidates + ignored || view.hides_by_id()) {
    visits_ += static_cast<int64_t>(counting.candidates.weight);
    for_each_counted_in(view, counting, [&](const Resident& pod, std::string_view domain) {
      tallies.add(domain, pod.presence == Presence::kPlaced, +1);
    });
    return tallies;
  }
  const std::shared_ptr<Entry> entry = entry_for(view, counting.subject());
  counted_pods_ -= entry->size();
  visits_ += static_cast<int64_t>(entry->update(counting));
  counted_pods_ += entry->size();

  tallies = {.placed = Tally({entry, &entry->tallies().placed}),
             .expected = Tally({entry, &entry->tallies().expected})};
  visits_ += static_cast<int64_t>(entry->leave_out_ignored(view, counting, tallies));
  for (const View::Added& added : view.added()) {
    if (!counting.wanted(*added.pod)) continue;
    for (const Host* host : added.hosts) {
      if (const auto domain = counting.domain_of(*host)) tallies.add(*domain, true, +1);
    }
  }
  return tallies;
}

std::shared_ptr<CountCache::Entry> CountCache::entry_for(const View& view, Subject subject) {
  forget_if_nodes_changed(view.fleet());
  if (entries_.size() > kMostCacheEntries ||
      counted_pods_ > kMostCountsPerLoad * view.fleet().load_count()) {
    entries_.clear();
    counted_pods_ = 0;
  }
  const uint64_t digest = digest_of(subject).value();
  for (auto [at, end] = entries_.equal_range(digest); at != end; ++at) {
    if (at->second->answers(view, subject)) return at->second;
  }
  return entries_.emplace(digest, std::make_shared<Entry>(view, std::move(subject)))->second;
}

size_t CountCache::domains_in(const Fleet& fleet, Topology topology,
                              const std::function<size_t()>& count) {
  forget_if_nodes_changed(fleet);
  const uint64_t digest = digest_of(topology).value();
  for (auto [at, end] = domains_.equal_range(digest); at != end; ++at) {
    if (at->second.first == topology) return at->second.second;
  }
  if (domains_.size() > kMostCacheEntries) domains_.clear();
  visits_ += static_cast<int64_t>(fleet.size());
  return domains_.emplace(digest, std::pair(std::move(topology), count()))->second.second;
}

void CountCache::forget_if_nodes_changed(const Fleet& fleet) {
  if (std::exchange(edition_, fleet.edition()) == fleet.edition()) return;
  entries_.clear();
  domains_.clear();
  counted_pods_ = 0;
}

}  // namespace slicepack::rules
