#include "engine/schedule/hazards.h"

#include <algorithm>
#include <ranges>

#include "model/digest.h"
#include "model/set_if_new.h"
#include "model/sort_unique.h"

namespace slicepack::engine {
namespace {

using Hosts = std::vector<const Host*>;

// How many risky slices or hosts safer_than tries to avoid one by one. Each try costs a plan.
constexpr size_t kMostPartsSpared = 16;

Duration span_of(const Terms& terms) { return terms.max_runtime.value_or(kSoon); }

// The slices, and the hosts outside any, that a placement takes.
std::vector<Hosts> parts_of(const Placement& placement) {
  std::vector<Hosts> parts;
  std::set<const Host*> seen;
  for (const GangPlacement& gang : placement.gangs) {
    for (const Slice* slice : gang.slices) seen.insert_range(parts.emplace_back(slice->hosts));
    for (const Host* host : gang.hosts) {
      if (host != nullptr && seen.insert(host).second) parts.push_back({host});
    }
  }
  return parts;
}

size_t hosts_in_slices(const Placement& placement) {
  size_t count = 0;
  for (const GangPlacement& gang : placement.gangs) {
    for (const Slice* slice : gang.slices) count += slice->hosts.size();
  }
  return count;
}

}  // namespace

bool is_as_good_a_fit(const Placement& other, const Placement& placement) {
  return other.option <= placement.option && hosts_in_slices(other) <= hosts_in_slices(placement);
}

// Maintenance of one host stops its whole pool.
void Hazards::refresh() const {
  const Fleet& fleet = facts_.fleet();
  if (!set_if_new(editions_, {fleet.edition(), history_.edition()})) return;
  dated_.clear();
  recorded_.clear();
  std::map<const Slice*, Time> pools;
  for (const auto& [scarce, ids] : fleet.by_scarce()) {
    for (const HostId id : ids) {
      const Host& host = *fleet.find(id);
      if (history_.has_record(host)) recorded_.push_back(id);
      if (!host.down_at) continue;
      if (host.slice() == nullptr || host.slice()->kind != SliceKind::kPool) {
        dated_.emplace_back(*host.down_at, id);
      } else {
        Time& date = pools.try_emplace(host.slice(), *host.down_at).first->second;
        date = std::min(date, *host.down_at);
      }
    }
  }
  for (const auto& [pool, date] : pools) {
    for (const Host* host : pool->hosts) dated_.emplace_back(date, host->id);
  }
  std::ranges::sort(dated_);
}

std::vector<const Host*> Hazards::suspects() const {
  refresh();
  Hosts hosts;
  for (const HostId id : recorded_) {
    const Host* host = facts_.fleet().find(id);
    if (history_.suspicion_of(*host) == Suspicion::kStrong) hosts.push_back(host);
  }
  return hosts;
}

bool Hazards::is_unsafe(const Host& host, const Terms& terms) const {
  return (host.down_at && *host.down_at < facts_.now() + span_of(terms)) ||
         history_.suspicion_of(host) == Suspicion::kStrong;
}

uint64_t Hazards::edition_for(const Terms& terms) const {
  refresh();
  const auto next =
      std::ranges::lower_bound(dated_, facts_.now() + span_of(terms), {}, &Dated::first);
  if (next != dated_.end())
    facts_.context.agenda.set(SettleDue::kPass, next->first - span_of(terms) + Duration(1));
  return Digest().add(history_.edition()).add(next - dated_.begin()).value();
}

HostPreference::HostPreference(const Hazards& hazards, const GangGroup& group)
    : HostPreference(hazards, key_of(group.summary.workload_key), group.summary.terms) {}

HostPreference::HostPreference(const Hazards& hazards, state::Key workload, const Terms& terms) {
  hazards.refresh();
  const Facts& facts = hazards.facts_;
  for (const HostId id : hazards.recorded_) {
    const Suspicion suspicion = hazards.history_.suspicion_of(*facts.fleet().find(id), workload);
    if (suspicion == Suspicion::kStrong) risks_[id].is_suspect = true;
    if (suspicion == Suspicion::kSlight) risks_[id].is_doubted = true;
  }
  const Time end = facts.now() + span_of(terms);
  for (const auto& [date, id] : hazards.dated_) {
    if (date >= std::max(end, facts.now() + kSoon)) break;
    if (date < end) {
      risks_[id].cut_short = end - date;
    } else if (!risks_.contains(id)) {
      gaps_.insert(id);
    }
  }
  facts.fleet().effort().note(std::ssize(risks_) + std::ssize(gaps_));
}

HostPreference::Risk HostPreference::risk_of(std::span<const Host* const> hosts) const {
  Risk worst;
  for (const Host* host : hosts) {
    if (const auto found = risks_.find(host->id); found != risks_.end())
      worst = std::max(worst, found->second);
  }
  return worst;
}

HostPreference::Risk HostPreference::risk_of(const Placement& placement) const {
  Risk worst;
  if (risks_.empty()) return worst;
  for (const Hosts& part : parts_of(placement)) worst = std::max(worst, risk_of(part));
  return worst;
}

std::set<HostId> HostPreference::hosts_from(Risk least) const {
  std::set<HostId> hosts;
  for (const auto& [id, risk] : risks_) {
    if (risk >= least) hosts.insert(hosts.end(), id);
  }
  return hosts;
}

std::optional<Placement> HostPreference::safer_than(const Placement& placement,
                                                    const Plan& plan) const {
  const Risk risk = risk_of(placement);
  if (risk == Risk()) return std::nullopt;
  std::optional<Placement> best;
  const auto fits_without = [&](const std::set<HostId>& barred) {
    auto found = plan({.barred = &barred});
    if (!found || !is_as_good_a_fit(*found, placement)) return false;
    best = std::move(found);
    return true;
  };

  // The lowest level of risk that can be avoided, with all above it.
  std::vector<Risk> levels(std::from_range, risks_ | std::views::values);
  std::erase_if(levels, [risk](Risk level) { return level > risk; });
  sort_unique(levels);
  if (fits_without(hosts_from(levels.front()))) return best;
  for (size_t too_low = 0, enough = levels.size(); too_low + 1 < enough;) {
    const size_t middle = (too_low + enough) / 2;
    (fits_without(hosts_from(levels[middle])) ? enough : too_low) = middle;
  }

  // A set may need some of the worst hosts, but fewer than it has taken.
  const Risk worst = risk_of(best.value_or(placement));
  std::vector<Hosts> parts = parts_of(best.value_or(placement));
  std::erase_if(parts, [&](const Hosts& part) { return risk_of(part) < worst; });
  std::set<HostId> barred = hosts_from(worst);
  for (const Host* host : parts | std::views::join) barred.erase(host->id);
  for (const Hosts& part : parts | std::views::drop(1) | std::views::take(kMostPartsSpared)) {
    barred.insert_range(part | std::views::transform(&Host::id));
    if (!fits_without(barred)) break;
  }
  return best;
}

std::optional<Placement> HostPreference::better_than(const Placement& placement,
                                                     const Plan& plan) const {
  if (gaps_.empty()) return safer_than(placement, plan);
  const auto is_gap = [this](const Host* host) { return gaps_.contains(host->id); };
  if (std::ranges::all_of(parts_of(placement) | std::views::join, is_gap)) return std::nullopt;
  auto found = plan({.hosts = &gaps_});
  return found && is_as_good_a_fit(*found, placement) ? found : safer_than(placement, plan);
}

}  // namespace slicepack::engine
