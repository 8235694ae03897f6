#include "engine/judge.h"

#include <algorithm>

#include "engine/holds.h"
#include "placement/diagnosis.h"
#include "placement/scores.h"

namespace slicepack::engine {
namespace {

// The first that passes the test, going round from `start`.
std::optional<HostId> next_in_turn(const auto& ids, auto start, auto test) {
  for (auto at = start; at != ids.end(); ++at) {
    if (test(*at)) return *at;
  }
  for (auto at = ids.begin(); at != start; ++at) {
    if (test(*at)) return *at;
  }
  return std::nullopt;
}

}  // namespace

Judge::Judge(const State& s, const PodRecord& record, const Owners& gone)
    : s_(s),
      record_(record),
      need_(*record.need),
      ignored_(holds_passed_by(s, record.pod.priority)),
      view_(s.fleet, Horizon::kNow, &ignored_),
      scarce_(scarce_in(s.config.scoring, need_.requests)) {
  ignored_.insert(gone.begin(), gone.end());
  if (record.pending->steer) ignored_.insert(record.id);
}

std::optional<why::Unfit> Judge::unfit(const Host* host, size_t option) const {
  if (host == nullptr || !host->present) return why::Unfit::kUnknown;
  switch (obstacle(*host, need_, option)) {
    case Obstacle::kSelector:
      return why::Unfit::kSelector;
    case Obstacle::kCordon:
    case Obstacle::kTaint:
      return why::Unfit::kBarred;
    case Obstacle::kChips:
      return why::Unfit::kChips;
    case Obstacle::kNone:
      break;
  }
  const Resources& request = need_.requests;
  if (request.tpus() > 0 && !host->stands_alone()) return why::Unfit::kInSlice;
  Resources free = view_.free(*host);
  if (room_for(s_.config.scoring, request, free) > 0) {
    return request.tpus() > 0 && view_.taken(*host) ? std::optional(why::Unfit::kReserved)
                                                    : std::nullopt;
  }
  if (free.covers(request)) return why::Unfit::kKept;
  for (const Load& load : host->loads) {
    if (load.kind == LoadKind::kReserved && view_.counts(load)) free += load.amount;
  }
  return free.covers(request) ? why::Unfit::kReserved : why::Unfit::kFull;
}

std::optional<why::Unfit> Judge::unfit(const Host* host) const {
  why::Unfit closest = why::Unfit::kUnknown;
  for (size_t option = 0; option < options(); ++option) {
    const auto cause = unfit(host, option);
    if (!cause) return std::nullopt;
    closest = std::max(closest, *cause);
  }
  return closest;
}

double Judge::merit(uint32_t scarce) const {
  const Scoring& scoring = s_.config.scoring;
  return scoring.avoidance_weight > 0 ? avoidance(scoring, scarce & ~scarce_) : 1;
}

const Host* Judge::better_than(double floor, size_t option) const {
  std::multimap<double, const std::set<HostId>*, std::greater<>> groups;
  for (const auto& [scarce, hosts] : s_.fleet.by_scarce()) {
    if (merit(scarce) > floor) groups.emplace(merit(scarce), &hosts);
  }
  for (const auto& [group_merit, hosts] : groups) {
    const auto takes = [&](HostId id) {
      return !std::ranges::binary_search(record_.pending->refused, id) &&
             s_.fleet.find(id)->node.ready && !unfit(s_.fleet.find(id), option);
    };
    std::optional<HostId> id;
    if (auto ids = s_.fleet.index().narrow(need_.selector(option), hosts->size())) {
      std::erase_if(*ids, [hosts](HostId each) { return !hosts->contains(each); });

      id = next_in_turn(*ids, std::ranges::upper_bound(*ids, s_.last_steered), takes);
    } else {
      id = next_in_turn(*hosts, hosts->upper_bound(s_.last_steered), takes);
    }
    if (id) return s_.fleet.find(*id);
  }
  return nullptr;
}

Reason Judge::diagnosis() const {
  const Request request{.gangs = {{.members = {{record_.need, record_.pending->refused}}}}};
  return diagnose(view_, request, Miss::kNoFit);
}

}  // namespace slicepack::engine
