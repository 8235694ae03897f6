#include "engine/handoff/singles.h"

#include <fmt/format.h>

#include <algorithm>

#include "engine/handoff/replies.h"

namespace slicepack::engine {
namespace {

constexpr int kMaxSteers = 8;

// The pods that are steered to the host. Once kube-scheduler has accepted a pod there, pods that
// were only steered there can go elsewhere.
Owners steered_to(const Host* host) {
  Owners steered;
  if (host == nullptr) return steered;
  for (const Load& load : host->loads) {
    if (Loads::is_steer(load)) steered.insert(load.owner);
  }
  return steered;
}

FilterResult send_to(const Host& host, size_t offered) {
  return reject_all(offered, "steered", describe(why::Planned{host.name()}, Detail::kStable));
}

// An unknown or full host, or a bound pod in the way, may only show that our cache is behind.
bool surely_unfit(const SingleFit& fit, const Host* host) {
  const auto cause = fit.unfit(host);
  if (cause == why::Unfit::kRule) {
    const Objection objection = *fit.objection(*host);
    return objection.resolvable() && objection.pod.empty();
  }
  return cause && cause != why::Unfit::kUnknown && cause != why::Unfit::kFull;
}

// If the offered nodes are only a sample, one rejected node for each cause is enough, and keeps the
// counts in the pod's condition from changing at every try.
void add_rejections(const SingleFit& fit, const std::vector<const Host*>& hosts, size_t option,
                    const std::string& summary, FilterResult& result) {
  std::map<std::pair<why::Unfit, std::string>, std::string> texts;
  for (size_t i = 0; i < hosts.size(); ++i) {
    if (std::ranges::binary_search(result.allowed, i)) continue;
    const why::Unfit cause = fit.unfit(hosts[i], option).value_or(why::Unfit::kSelector);
    // Which pods a sample runs into changes from try to try.
    const bool names_rule = cause == why::Unfit::kRule && hosts.size() < kSmallestSample;
    const auto objection = names_rule ? fit.objection(*hosts[i]) : std::nullopt;
    const std::string rule = objection ? describe(*objection, Detail::kStable) : "";
    const auto [text, added] = texts.try_emplace({cause, rule});
    if (added) {
      const bool first = texts.size() == 1 && !summary.empty() && summary != rule;
      text->second =
          fmt::format("{}{}{}", kMessagePrefix, objection ? rule : describe(cause, Detail::kStable),
                      first ? ": " + summary : "");
    }
    if (added || hosts.size() < kSmallestSample) {
      result.rejected.push_back(
          {i, text->second, objection ? !objection->resolvable() : cause < why::Unfit::kFull});
    }
  }
}

}  // namespace

FilterResult Singles::filter(const Pod& asked, const PodRecord& record,
                             std::span<const std::string> offered) {
  sleepers_.remove(record.id);
  permits_.revoke(record.id);
  Hosts hosts;
  hosts.reserve(offered.size());
  for (const std::string& name : offered) hosts.push_back(modules_.fleet().find(name));
  if (auto result = follow_steer(asked, record, hosts)) return std::move(*result);
  return choose(asked, record, hosts, offered.size() == 1 && offered[0] == asked.nominated_node);
}

// Ends a steer that has failed. Returns a reply only if the steer's nomination is still on its way.
std::optional<FilterResult> Singles::follow_steer(const Pod& asked, const PodRecord& record,
                                                  const Hosts& hosts) {
  const auto id = pods_.get(record.id).host;
  if (!id) return std::nullopt;
  const Host* target = modules_.fleet().find(*id);
  const SingleFit fit = modules_.schedule.fit_of(record);
  const bool fits = !fit.unfit(target);
  const bool on_offer = std::ranges::contains(hosts, target);
  const bool all_there_is =
      hosts.size() < kSmallestSample &&
      std::ranges::any_of(hosts, [&](const Host* host) { return !fit.unfit(host); });
  if (fits && !all_there_is && !on_offer) {
    if (asked.nominated_node != target->name()) return send_to(*target, hosts.size());
    vetter_.refuse(record, {target->id});
  }
  if (fits && on_offer) {
    pods_[record.id].count = 0;  // Only steers that fail count, as the binding may yet be refused.
  } else {
    end_steer(record);
  }
  return std::nullopt;
}

FilterResult Singles::choose(const Pod& asked, const PodRecord& record, const Hosts& hosts,
                             bool nominated) {
  const SingleFit fit =
      modules_.schedule.fit_of(record, steered_to(nominated ? hosts[0] : nullptr));
  const bool may_steer = modules_.config().nominate && pods_.get(record.id).count < kMaxSteers;
  // After one refusal, whatever kube-scheduler offers will do.
  const bool hides_better = may_steer && !nominated && hosts.size() >= kSmallestSample &&
                            record.vetting().refused_hosts.empty();
  const Host* only_hope = nullptr;
  for (size_t option = 0; option < fit.options(); ++option) {
    FilterResult result{.code = "fits"};
    std::vector<HostId> allowed;
    double best = -1;
    for (size_t i = 0; i < hosts.size(); ++i) {
      if (fit.unfit(hosts[i], option)) continue;
      result.allowed.push_back(i);
      allowed.push_back(hosts[i]->id);
      if (best < 1) best = std::max(best, fit.merit(hosts[i]->scarce));
    }
    if (hides_better && best < 1) {
      if (const Host* host = fit.better_than(best, option, last_steered_)) {
        return steer(record, *host, hosts.size());
      }
    } else if (may_steer && best < 0 && only_hope == nullptr) {
      only_hope = fit.better_than(best, option, last_steered_);
    }
    if (allowed.empty()) continue;
    permits_.allow(record.id, std::move(allowed));
    nominator_.note_awake(record.id);
    if (result.allowed.size() < hosts.size()) add_rejections(fit, hosts, option, "", result);
    return result;
  }
  // kube-scheduler goes on to the other nodes by itself when a nominated one fails.
  if (only_hope != nullptr && !nominated) return steer(record, *only_hope, hosts.size());
  sleepers_.add(record);
  if (nominated && surely_unfit(fit, hosts[0])) nominator_.disown(record.id, asked.nominated_node);
  const Reason reason = fit.diagnosis();
  FilterResult result{.code = std::string(code_of(reason))};
  add_rejections(fit, hosts, 0, describe(reason, Detail::kStable), result);
  return result;
}

FilterResult Singles::steer(const PodRecord& record, const Host& host, size_t offered) {
  end_steer(record);
  if (modules_.direct.could_take(record)) {
    if (const Host* chosen = modules_.direct.bind(record)) return send_to(*chosen, offered);
  }
  modules_.ledger.loads.steer(record, host);
  Steering& steering = pods_[record.id];
  steering = {host.id, modules_.now(), steering.count + 1};
  last_steered_ = host.id;
  nominator_.aim(record.id, host.name());
  return send_to(host, offered);
}

void Singles::end_steer(const PodRecord& record) {
  if (!pods_.get(record.id).host) return;
  pods_[record.id].host.reset();
  modules_.ledger.loads.end_steer(record);
  nominator_.aim(record.id, "");
}

std::optional<Reason> Singles::recheck(const PodRecord& record, const Host& host) const {
  if (!record.need) return *record.mistake;
  const SingleFit fit = modules_.schedule.fit_of(record, steered_to(&host));
  const auto cause = fit.unfit(&host);
  if (cause == why::Unfit::kRule) return fit.objection(host);
  return cause;
}

void Singles::review(const PodRecord& record) {
  const Steering& steering = pods_.get(record.id);
  if (!steering.host) return;
  if (Context& context = modules_.context; context.active()) {
    if (!context.agenda.due(record.id, steering.since + context.config.assemble_timeout)) return;
    vetter_.refuse(record, {*steering.host});
  }
  end_steer(record);
  nominator_.wake(record.id);
}

void Singles::reconsider(const PodRecord& record) {
  const bool rejected = sleepers_.contains(record.id) || pods_.get(record.id).host;
  let_go(record);
  if (!permits_.planned(record.id)) permits_.forget(record.id);
  if (rejected && !record.membership && !record.mistake) nominator_.wake(record.id);
}

void Singles::note_refusals_expired(const PodRecord& record) {
  if (Steering* steering = pods_.find(record.id)) steering->count = 0;
  if (modules_.gangs.gang_of(record) == nullptr && sleepers_.contains(record.id)) {
    nominator_.wake(record.id);
  }
}

void Singles::let_go(const PodRecord& record) {
  end_steer(record);
  sleepers_.remove(record.id);
}

void Singles::forget(const PodRecord& record) {
  let_go(record);
  pods_.erase(record.id);
}

}  // namespace slicepack::engine
