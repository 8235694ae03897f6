#include "engine/schedule/single_fit.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>
#include <utility>

#include "model/keys.h"
#include "placement/diagnosis.h"
#include "placement/scores.h"
#include "placement/shortage/host_runs.h"

namespace slicepack::engine {
namespace {

// As for kube-scheduler, the best of a sample will do, so that placing a pod costs the same in any
// large cluster. Hosts with the same scarce resources differ in our score only if fit has a weight.
constexpr size_t kHostsCompared = 100;
constexpr size_t kHostsComparedByFit = 1000;
// After this many hosts have been tried, the sample ends as soon as it has one with room.
constexpr size_t kHostsTried = 1000;

// Asking the rules which hosts to skip costs as much as trying a few hosts.
constexpr size_t kMissesBeforeSkip = 4;

struct Search {
  std::span<const HostId> ids;  // Sorted.
  HostId start = 0;
  size_t wanted = 0;
  size_t most_tried = SIZE_MAX;  // Once one host is found. Skipped hosts count as tried.
};

// The first hosts that pass the test, going round from the start. `check` may be null; otherwise
// the test must fail where it objects.
std::vector<const Host*> next_in_rotation(const Fleet& fleet, const rules::Check* check,
                                          const Search& search, auto test) {
  std::vector<const Host*> found;
  const auto start = std::ranges::lower_bound(search.ids, search.start);
  size_t tried = 0;
  size_t misses = 0;
  for (auto [at, end] :
       {std::pair(start, search.ids.end()), std::pair(search.ids.begin(), start)}) {
    while (at != end) {
      if (found.size() == search.wanted || (tried >= search.most_tried && !found.empty()))
        return found;
      const Host& host = *fleet.find(*at);
      auto next = at + 1;
      if (test(host)) {
        found.push_back(&host);
        misses = 0;
      } else {
        ++misses;
      }
      // The rules are asked ever more rarely while they skip nothing.
      if (check != nullptr && misses >= kMissesBeforeSkip && std::has_single_bit(misses)) {
        next = std::lower_bound(next, end, check->next_candidate(host));
        if (next != at + 1) misses = 0;
      }
      tried += next - at;
      at = next;
    }
  }
  return found;
}

}  // namespace

SingleFit::SingleFit(const Fleet& fleet, const PodRecord& record, const Need& need, Owners ignored,
                     const Hazards* hazards)
    : fleet_(fleet),
      record_(record),
      need_(need),
      hazards_(hazards),
      ignored_(std::move(ignored)),
      view_(fleet, Horizon::kNow, &ignored_),
      scarce_(scarce_in(fleet.scoring(), record.pod.requests)) {
  if (!record.footprint->inert()) check_.emplace(view_, *record.footprint);
}

std::optional<Objection> SingleFit::objection(const Host& host) const {
  return check_ ? check_->on(host) : std::nullopt;
}

std::optional<why::Unfit> SingleFit::unfit(const Host* host, size_t option) const {
  if (host == nullptr || !host->present) return why::Unfit::kUnknown;
  switch (obstacle(*host, need_, option)) {
    case Obstacle::kSelector:
      return why::Unfit::kSelector;
    case Obstacle::kCordon:
    case Obstacle::kMaintenance:
    case Obstacle::kTaint:
      return why::Unfit::kBarred;
    case Obstacle::kChips:
      return why::Unfit::kChips;
    case Obstacle::kTpuSource:
      return why::Unfit::kTpuSource;
    case Obstacle::kSliceOwner:
      return why::Unfit::kReserved;
    case Obstacle::kNone:
      break;
  }
  if (host->node.stranded &&
      !tolerates(need_, {.key = std::string(keys::kStrandedTaint), .effect = "NoSchedule"}))
    return why::Unfit::kBarred;
  const Resources& request = need_.requests;
  if (request.tpus() > 0 && !host->stands_alone()) return why::Unfit::kInSlice;
  Resources free = view_.free(*host);
  if (room_for(fleet_.scoring(), request, free) > 0) {
    if (request.tpus() > 0 && view_.taken(*host)) return why::Unfit::kReserved;
    return objection(*host) ? std::optional(why::Unfit::kRule) : std::nullopt;
  }
  if (free.covers(request)) return why::Unfit::kKept;
  for (const Load& load : host->loads) {
    if (load.kind == LoadKind::kReserved && view_.counts(load)) free += load.amount;
  }
  return free.covers(request) ? why::Unfit::kReserved : why::Unfit::kFull;
}

std::optional<why::Unfit> SingleFit::unfit(const Host* host) const {
  why::Unfit closest = why::Unfit::kUnknown;
  for (size_t option = 0; option < options(); ++option) {
    const auto cause = unfit(host, option);
    if (!cause) return std::nullopt;
    closest = std::max(closest, *cause);
  }
  return closest;
}

double SingleFit::merit(uint32_t scarce) const {
  const Scoring& scoring = fleet_.scoring();
  return scoring.avoidance_weight > 0 ? avoidance(scoring, scarce & ~scarce_) : 1;
}

const Host* SingleFit::better_than(double floor, size_t option, HostId after) const {
  const std::vector<const Host*> hosts = best_in_rotation(floor, option, after, 1);
  return hosts.empty() ? nullptr : hosts.front();
}

std::vector<const Host*> SingleFit::sample(size_t count, HostId after) const {
  std::vector<const Host*> hosts;
  for (size_t option = 0; option < options() && hosts.empty(); ++option) {
    hosts = best_in_rotation(-1, option, after, count);
  }
  return hosts;
}

std::vector<const Host*> SingleFit::best_in_rotation(double floor, size_t option, HostId after,
                                                     size_t count) const {
  std::multimap<double, uint32_t, std::greater<>> groups;
  for (const auto& [scarce, hosts] : fleet_.by_scarce()) {
    if ((scarce & scarce_) == scarce_ && merit(scarce) > floor)
      groups.emplace(merit(scarce), scarce);
  }
  for (const auto& [group_merit, scarce] : groups) {
    const std::vector<HostId>& group = fleet_.by_scarce().at(scarce);
    const auto selected = fleet_.index().narrow(need_.selector(option), group.size());
    const Search search{.ids = selected ? *selected : group, .start = after + 1, .wanted = count};
    auto found =
        next_in_rotation(fleet_, check_ ? &*check_ : nullptr, search, [&](const Host& host) {
          return !std::ranges::binary_search(record_.vetting().refused_hosts, host.id) &&
                 takes_pod(host, scarce, option);
        });
    if (!found.empty()) return found;
  }
  return {};
}

std::pair<int, double> SingleFit::rank(const Host& host) const {
  const Scoring& scoring = fleet_.scoring();
  // kube-scheduler's own scores favour the emptiest node.
  static const Scoring kEmptiest;
  const Resources& request = need_.requests;
  const Resources& allocatable = host.node.allocatable;
  const double fitness = scoring.fit_weight > 0 ? fit(scoring, request, allocatable, host.free) : 0;
  const int own = score(scoring, merit(host.scarce), fitness);
  return {hazards_ != nullptr ? score_with_hazards(own, *hazards_, record_, host) : own,
          fit(kEmptiest, request, allocatable, host.free)};
}

// Rules out most hosts of a full cluster, at a small part of the cost of unfit().
bool SingleFit::lacks_room(const Host& host) const {
  return !view_.hides_loads() && !host.free.covers(need_.requests);
}

bool SingleFit::takes_pod(const Host& host, uint32_t scarce, size_t option) const {
  return host.scarce == scarce && host.node.ready && !lacks_room(host) && !unfit(&host, option);
}

std::vector<const Host*> SingleFit::sample_of(std::span<const HostId> ids, uint32_t scarce,
                                              size_t option) const {
  if (ids.empty()) return {};
  // Multiples of the golden ratio spread successive pods' samples evenly over the hosts.
  const double phase =
      std::fmod(static_cast<double>(std::to_underlying(record_.id)) * std::numbers::phi, 1.0);
  const Search search{
      .ids = ids,
      .start = ids.front() + static_cast<HostId>(phase * (ids.back() - ids.front())),
      .wanted = fleet_.scoring().fit_weight > 0 ? kHostsComparedByFit : kHostsCompared,
      .most_tried = kHostsTried};
  return next_in_rotation(fleet_, check_ ? &*check_ : nullptr, search,
                          [&](const Host& host) { return takes_pod(host, scarce, option); });
}

const Host* SingleFit::best_under(size_t option) const {
  if (fleet_.cache<shortage::HostRunCache>().rules_out(view_, need_, record_.footprint.get(),
                                                       option))
    return nullptr;
  const auto selected = fleet_.index().narrow(need_.selector(option), fleet_.size() / 2);
  const Host* best = nullptr;
  std::pair<int, double> best_rank;
  for (const auto& [scarce, group] : fleet_.by_scarce()) {
    if ((scarce & scarce_) != scarce_) continue;
    if (best != nullptr && score(fleet_.scoring(), merit(scarce), 1) < best_rank.first) continue;
    for (const Host* host : sample_of(selected ? *selected : group, scarce, option)) {
      const auto own = rank(*host);
      if (best == nullptr || own > best_rank || (own == best_rank && ByName()(host, best))) {
        best = host;
        best_rank = own;
      }
    }
  }
  return best;
}

const Host* SingleFit::find_best_host() const {
  for (size_t option = 0; option < options(); ++option) {
    if (const Host* host = best_under(option)) return host;
  }
  return nullptr;
}

std::expected<const Host*, Reason> SingleFit::best_host() const {
  if (const Host* host = find_best_host()) return host;
  return std::unexpected(diagnosis());
}

Reason SingleFit::diagnosis() const {
  const Want want{.need = record_.need,
                  .refused = record_.vetting().refused_hosts,
                  .footprint = record_.footprint};
  const Request request{.gangs = {{.members = {want}}}};
  return diagnose(view_, request, Miss::kNoFit);
}

bool SingleFit::has_any_host() const { return !sample(1, /*after=*/0).empty(); }

bool SingleFit::has_first_choice() const { return better_than(-1, 0, 0) != nullptr; }

int score_with_hazards(int score, const Hazards& hazards, const PodRecord& record,
                       const Host& host) {
  return record.has_chips && hazards.is_unsafe(host, record.terms()) ? score / 3 : score;
}

bool could_ever_fit(const Fleet& fleet, const Need& need) {
  const uint32_t scarce = scarce_in(fleet.scoring(), need.requests);
  const auto suits = [&](HostId id) {
    const Host& host = *fleet.find(id);
    return host.node.allocatable.covers(need.requests) &&
           (need.requests.tpus() == 0 || host.stands_alone()) &&
           std::ranges::any_of(
               std::views::iota(size_t{0}, need.options.size()),
               [&](size_t option) { return obstacle(host, need, option) == Obstacle::kNone; });
  };
  return std::ranges::any_of(fleet.by_scarce(), [&](const auto& group) {
    return (group.first & scarce) == scarce && std::ranges::any_of(group.second, suits);
  });
}

}  // namespace slicepack::engine
