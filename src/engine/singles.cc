#include "engine/singles.h"

#include <fmt/format.h>

#include <algorithm>

#include "engine/judge.h"
#include "engine/nominator.h"
#include "engine/refusals.h"
#include "placement/scores.h"

namespace slicepack::engine {
namespace {

// kube-scheduler looks for at least this many nodes, so a shorter list is all that it would take.
constexpr size_t kSmallestSample = 100;
constexpr int kMaxSteers = 8;

// Once kube-scheduler has accepted a pod on a host, those that were only steered there can go
// elsewhere.
Owners steered_to(const State& s, const Host* host) {
  Owners steered;
  if (host == nullptr) return steered;
  for (const Load& load : host->loads) {
    if (s.steered.contains(load.owner)) steered.insert(load.owner);
  }
  return steered;
}

void end_steer(State& s, PodRecord& record) {
  Pending& pending = *record.pending;
  if (!pending.steer) return;
  s.free_up(pending.steer->host);
  s.fleet.remove_load(*std::exchange(pending.steer, std::nullopt));
  s.steered.erase(record.id);
  aim(s, record, "");
}

void unpark(State& s, PodRecord& record) {
  const auto key = std::exchange(record.pending->parked, std::nullopt);
  if (!key) return;
  const auto group = s.parked.find(*key);
  group->second.erase(record.id);
  if (group->second.empty()) s.parked.erase(group);
}

FilterResult send_to(const Host& host, size_t offered) {
  return reject_all(offered, "steered", describe(why::Planned{host.name()}, Detail::kStable));
}

FilterResult steer(State& s, PodRecord& record, const Host& host, size_t offered) {
  end_steer(s, record);
  Pending& pending = *record.pending;
  pending.steer = s.fleet.add_load(host.id, record.id, LoadKind::kReserved, record.need->requests);
  pending.steered_at = s.now;
  ++pending.steers;
  s.steered.insert(record.id);
  s.last_steered = host.id;
  aim(s, record, host.name());
  return send_to(host, offered);
}

// Of a sample, one node for each cause is enough, and keeps the counts in the pod's condition from
// changing at every try.
void add_rejections(const Judge& judge, const std::vector<const Host*>& hosts, size_t option,
                    const std::string& summary, FilterResult& result) {
  std::map<why::Unfit, std::string> texts;
  for (size_t i = 0; i < hosts.size(); ++i) {
    if (std::ranges::binary_search(result.allowed, i)) continue;
    const why::Unfit cause = judge.unfit(hosts[i], option).value_or(why::Unfit::kSelector);
    const auto [text, added] = texts.try_emplace(cause);
    if (added) {
      const bool first = texts.size() == 1 && !summary.empty();
      text->second = fmt::format("{}{}{}", kMessagePrefix, describe(cause, Detail::kStable),
                                 first ? ": " + summary : "");
    }
    if (added || hosts.size() < kSmallestSample) {
      result.rejected.push_back({i, text->second, cause < why::Unfit::kFull});
    }
  }
}

}  // namespace

FilterResult reject_all(size_t offered, std::string_view code, const std::string& text) {
  FilterResult result{.code = std::string(code)};
  const size_t listed = offered < kSmallestSample ? offered : 1;
  result.rejected.reserve(listed);
  for (size_t i = 0; i < listed; ++i) {
    result.rejected.push_back({i, fmt::format("{}{}", kMessagePrefix, text)});
  }
  return result;
}

FilterResult filter_single(State& s, const Pod& asked, PodRecord& record,
                           std::span<const std::string> offered) {
  Pending& pending = *record.pending;
  unpark(s, record);
  pending.allowed.clear();
  std::vector<const Host*> hosts;
  hosts.reserve(offered.size());
  for (const std::string& name : offered) hosts.push_back(s.fleet.find(name));

  if (pending.steer) {
    const Host* target = s.fleet.find(pending.steer->host);
    const Judge before(s, record);
    const bool fits = !before.unfit(target);
    const bool all_there_is =
        offered.size() < kSmallestSample &&
        std::ranges::any_of(hosts, [&](const Host* host) { return !before.unfit(host); });
    if (fits && !all_there_is && !std::ranges::contains(hosts, target)) {
      if (asked.nominated_node != target->name()) return send_to(*target, offered.size());
      remember_refusal(s, record, {target->id});
    }
    if (!fits || !std::ranges::contains(hosts, target)) end_steer(s, record);
  }
  const bool nominated = offered.size() == 1 && offered[0] == asked.nominated_node;
  const Judge judge(s, record, steered_to(s, nominated ? hosts[0] : nullptr));
  const bool may_steer = s.config.nominate && pending.steers < kMaxSteers;
  const bool hides_better = may_steer && !nominated && offered.size() >= kSmallestSample;
  const Host* only_hope = nullptr;
  for (size_t option = 0; option < judge.options(); ++option) {
    FilterResult result{.code = "fits"};
    double best = -1;
    for (size_t i = 0; i < hosts.size(); ++i) {
      if (judge.unfit(hosts[i], option)) continue;
      result.allowed.push_back(i);
      if (best < 1) best = std::max(best, judge.merit(hosts[i]->scarce));
    }
    // After one refusal, whatever kube-scheduler offers will do.
    if (hides_better && pending.refused.empty() && best < 1) {
      if (const Host* host = judge.better_than(best, option)) {
        return steer(s, record, *host, offered.size());
      }
    } else if (may_steer && best < 0 && only_hope == nullptr) {
      only_hope = judge.better_than(best, option);
    }
    if (result.allowed.empty()) continue;
    pending.allowed.reserve(result.allowed.size());
    for (const size_t i : result.allowed) pending.allowed.push_back(hosts[i]->id);
    pending.nomination.nudge = false;
    if (result.allowed.size() < hosts.size()) add_rejections(judge, hosts, option, "", result);
    return result;
  }
  // kube-scheduler goes on to the other nodes by itself when a nominated one fails.
  if (only_hope != nullptr && !nominated) return steer(s, record, *only_hope, offered.size());
  park(s, record);
  // An unknown or full host may only show that our cache is behind.
  if (const auto cause = nominated ? judge.unfit(hosts[0]) : std::nullopt;
      cause && cause != why::Unfit::kUnknown && cause != why::Unfit::kFull) {
    disown(s, record, offered[0]);
  }
  const Reason reason = judge.diagnosis();
  FilterResult result{.code = std::string(code_of(reason))};
  add_rejections(judge, hosts, 0, describe(reason, Detail::kStable), result);
  return result;
}

std::optional<Reason> recheck_single(const State& s, const PodRecord& record, const Host& host) {
  if (!record.need) return *record.mistake;
  return Judge(s, record, steered_to(s, &host)).unfit(&host);
}

bool fits_without(const State& s, const PodRecord& record, const Host& host,
                  const Owners& victims) {
  return !Judge(s, record, victims).unfit(&host);
}

std::expected<const Host*, Reason> best_host(const State& s, const PodRecord& record) {
  const Judge judge(s, record);
  const Scoring& scoring = s.config.scoring;
  // kube-scheduler's own scores favour the emptiest node.
  const Scoring emptiest;
  const Resources& request = record.need->requests;
  for (size_t option = 0; option < judge.options(); ++option) {
    const Host* best = nullptr;
    std::pair<int, double> best_rank;
    for (const Host* host : s.fleet.select(record.need->selector(option))) {
      if (!host->node.ready || judge.unfit(host, option)) continue;
      const Resources& allocatable = host->node.allocatable;
      const std::pair rank(
          score(scoring, judge.merit(host->scarce), fit(scoring, request, allocatable, host->free)),
          fit(emptiest, request, allocatable, host->free));
      if (best == nullptr || rank > best_rank || (rank == best_rank && ByName()(host, best))) {
        best = host;
        best_rank = rank;
      }
    }
    if (best != nullptr) return best;
  }
  return std::unexpected(judge.diagnosis());
}

void review_single(State& s, PodRecord& record) {
  const Pending& pending = *record.pending;
  if (!pending.steer) return;
  if (s.active() && !s.due(record.id, pending.steered_at + s.config.assemble_timeout)) return;
  if (s.active()) remember_refusal(s, record, {pending.steer->host});
  end_steer(s, record);
  nudge(s, record);
}

void reconsider_single(State& s, PodRecord& record) {
  const bool rejected = record.pending->parked || record.pending->steer;
  forget_single(s, record);
  if (!record.pending->planned) record.pending->allowed.clear();
  if (rejected && !record.membership && !record.mistake) nudge(s, record);
}

void forget_single(State& s, PodRecord& record) {
  end_steer(s, record);
  unpark(s, record);
}

void park(State& s, PodRecord& record) {
  unpark(s, record);
  record.pending->parked = record.need ? record.need->key : "";
  s.parked[*record.pending->parked].insert(record.id);
}

void wake_parked(State& s) {
  if (!s.active()) return;
  const Touched touched = std::exchange(s.freed_for_singles, {});
  if (touched.empty()) return;
  std::vector<PodRecord*> woken;
  for (const auto& [key, ids] : s.parked) {
    if (key.empty()) continue;
    // Waking one is enough: its binding makes kube-scheduler retry all that we have rejected.
    PodRecord* record = s.find_pod(*std::ranges::max_element(
        ids, {}, [&](OwnerId id) { return s.find_pod(id)->pod.priority; }));
    const Judge judge(s, *record);
    bool fits = std::ranges::any_of(touched.hosts, [&](HostId id) {
      return !std::ranges::binary_search(record->pending->refused, id) &&
             !judge.unfit(s.fleet.find(id));
    });
    for (size_t option = 0; touched.all && !fits && option < judge.options(); ++option) {
      fits = judge.better_than(-1, option) != nullptr;
    }
    if (fits) woken.push_back(record);
  }
  for (PodRecord* record : woken) {
    unpark(s, *record);
    nudge(s, *record);
  }
}

}  // namespace slicepack::engine
