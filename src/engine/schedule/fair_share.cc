#include "engine/schedule/fair_share.h"

#include <algorithm>
#include <vector>

namespace slicepack::engine {
namespace {

// A share counts the teams or namespaces that have used less. Unlike chip time, it seldom changes.
int count_below(const auto& sorted, const auto& own) {
  return static_cast<int>(std::ranges::lower_bound(sorted, own) - sorted.begin());
}

}  // namespace

FairShare::FairShare(const Workloads& workloads, const Quota& quota, const Queue& queue)
    : quota_(quota) {
  const Facts& facts = workloads.facts;
  const Config& config = facts.config();
  if (config.teams.empty() || queue.empty()) return;
  const auto recent = [&](const Accounts::Key& key) {
    return workloads.accounts.recent_use(key, facts.now(), config.half_life);
  };
  std::map<std::string, std::map<const Team*, double>> by_team;
  for (const Accounts::Key& key : workloads.accounts.users()) {
    const Team* team = quota.team_of(key.first);
    by_team[key.second][team] += recent(key) / team->weight;
  }
  for (const std::string& resource : facts.cache.chip_resources()) {
    using Use = std::pair<double, int64_t>;  // Recent chip time, and chips now.
    const auto use_of = [&](const std::string& ns) {
      return Use(recent({ns, resource}), quota.used_in(quota.team_of(ns), ns, resource));
    };
    std::map<const Team*, double>& teams = by_team[resource];
    std::map<const Team*, std::vector<Use>> mates;
    for (const std::string& ns : queue.namespaces()) mates[quota.team_of(ns)].push_back(use_of(ns));
    std::vector<double> levels;
    for (auto& [team, uses] : mates) {
      std::ranges::sort(uses);
      levels.push_back(teams[team]);
    }
    std::ranges::sort(levels);
    for (const std::string& ns : queue.namespaces()) {
      const Team* team = quota.team_of(ns);
      shares_[resource][ns] = {.team = count_below(levels, teams[team]),
                               .ns = count_below(mates[team], use_of(ns))};
    }
  }
}

Share FairShare::of(const Team* team, const std::string& ns, const ChipCount& wish) const {
  Share share = shares_.at(wish.resource).at(ns);
  share.borrowed = quota_.borrowed(team, wish.name());
  return share;
}

uint64_t FairShare::digest() const {
  Digest digest;
  for (const Share& share : shares_ | std::views::values | std::views::join | std::views::values)
    digest.add(static_cast<uint64_t>(share.team)).add(static_cast<uint64_t>(share.ns));
  return digest.value();
}

}  // namespace slicepack::engine
