#include "engine/engine.h"

#include <algorithm>

#include "engine/agenda.h"
#include "engine/announcer.h"
#include "engine/binder.h"
#include "engine/cluster.h"
#include "engine/evictor.h"
#include "engine/nominator.h"
#include "engine/refusals.h"
#include "engine/singles.h"
#include "engine/state.h"
#include "engine/survey.h"
#include "engine/verbs.h"

namespace slicepack {
namespace engine {

why::Inactive why_inactive(Mode mode) {
  switch (mode) {
    case Mode::kStale:
      return {"the API server is out of reach"};
    case Mode::kStandby:
      return {"another replica leads"};
    case Mode::kStopping:
      return {"it shuts down"};
    case Mode::kSyncing:
    case Mode::kActive:
      break;
  }
  return {"its caches are not synced"};
}

namespace {

PodRecord* receive(State& s, const Pod& pod, std::span<const std::string> offered, Time now) {
  s.now = std::max(s.now, now);
  meet_pod(s, pod);
  catch_up(s, now);
  PodRecord* record = s.find_pod(pod.ref.uid);
  if (record == nullptr || !record->ours || !record->pending) return record;
  observe_call(s, *record);
  if (record->gang != nullptr) observe_offer(s, *record, offered);
  catch_up(s, now);
  return record;
}

}  // namespace
}  // namespace engine

struct Engine::Parts : engine::State {
  using State::State;

  State& at(Time time) {
    now = std::max(now, time);
    return *this;
  }
};

Engine::Engine(Config config) : parts_(std::make_unique<Parts>(std::move(config))) {}
Engine::~Engine() = default;

void Engine::set_mode(Mode mode, Time now) {
  engine::State& s = parts_->at(now);
  if (std::exchange(s.mode, mode) == mode) return;
  if (mode == Mode::kStandby) hand_over_evictions(s);
  for (const auto& [id, unit] : s.units) s.review(unit);
  for (const auto& [id, record] : s.tracked) {
    if (!record->pending) continue;
    s.review(*record);
    // The last leader, or our last life, may have rejected it for a reason that is over.
    const bool rejected =
        record->pending->parked || engine::is_ours(record->pod.unschedulable_message);
    if (s.active() && rejected && record->ours && !record->membership) park(s, *record);
  }
  s.freed_for_singles.all = true;
  // Plans end now, even if the mode changes back before the next settle.
  if (!s.active()) engine::catch_up(s, now);
}

Mode Engine::mode() const { return parts_->mode; }

void Engine::put_node(Node node) { engine::put_node(*parts_, std::move(node)); }

void Engine::remove_node(const std::string& name) { engine::remove_node(*parts_, name); }

void Engine::put_pod(Pod pod, Time now) {
  engine::put_pod(parts_->at(now), std::move(pod), engine::Source::kWatch);
}

void Engine::remove_pod(const std::string& uid, Time now) {
  engine::State& s = parts_->at(now);
  if (engine::PodRecord* record = s.find_pod(uid)) engine::remove_pod(s, *record, /*bury=*/true);
}

void Engine::put_budget(DisruptionBudget budget) {
  DisruptionBudget& slot = parts_->budgets[budget.ns][budget.name];
  slot = std::move(budget);
}

void Engine::remove_budget(const std::string& ns, const std::string& name) {
  parts_->budgets[ns].erase(name);
  if (parts_->budgets[ns].empty()) parts_->budgets.erase(ns);
}

void Engine::retain_nodes(const std::unordered_set<std::string>& names) {
  std::vector<std::string> gone;
  for (const Host* host : parts_->fleet.select(Selector())) {
    if (!names.contains(host->name())) gone.push_back(host->name());
  }
  for (const std::string& name : gone) remove_node(name);
}

void Engine::retain_pods(const std::unordered_set<std::string>& uids, Time now) {
  engine::State& s = parts_->at(now);
  std::map<OwnerId, engine::PodRecord*> gone;
  for (auto& [uid, record] : s.pods) {
    if (!uids.contains(uid)) gone[record.id] = &record;
  }
  // One that came in a call may be newer than the list.
  for (const auto& [id, record] : gone) {
    engine::remove_pod(s, *record, !record->pending || record->pending->confirmed);
  }
}

void Engine::retain_budgets(const std::unordered_set<std::string>& names) {
  for (auto& [ns, budgets] : parts_->budgets) {
    std::erase_if(budgets, [&](const auto& b) { return !names.contains(ns + "/" + b.first); });
  }
}

FilterResult Engine::filter(const Pod& pod, std::span<const std::string> nodes, Time now) {
  return engine::filter(*parts_, pod, engine::receive(*parts_, pod, nodes, now), nodes);
}

std::vector<int> Engine::prioritize(const Pod& pod, std::span<const std::string> nodes) const {
  return engine::prioritize(*parts_, pod, nodes);
}

void Engine::bind(CallId call, const BindRequest& request, Time now) {
  engine::catch_up(*parts_, now);
  take_bind_call(*parts_, call, request);
}

void Engine::abandon(CallId call) { abandon_call(*parts_, call); }

std::vector<size_t> Engine::preempt(const Pod& pod, std::span<const PreemptCandidate> candidates,
                                    Time now) {
  return engine::preempt(*parts_, engine::receive(*parts_, pod, {}, now), candidates);
}

void Engine::nomination_done(const std::string& uid, WriteResult result, Time now) {
  engine::nomination_done(parts_->at(now), uid, result);
}

void Engine::binding_done(const std::string& uid, WriteResult result, const std::string& error,
                          Time now) {
  engine::binding_done(parts_->at(now), uid, result, error);
}

void Engine::eviction_done(uint64_t id, WriteResult result, Time now) {
  engine::eviction_done(parts_->at(now), id, result);
}

std::vector<Effect> Engine::settle(Time now) {
  engine::State& s = *parts_;
  engine::catch_up(s, now);
  send_nominations(s);
  flush_answers(s);
  return std::exchange(s.effects, {});
}

std::optional<Time> Engine::next_deadline() const { return parts_->alarms.next(); }

size_t Engine::bindings_in_progress() const { return parts_->bindings; }

size_t Engine::nominations_in_progress() const {
  return parts_->outbox.size() + parts_->nominating.size();
}

std::expected<std::string, std::string> Engine::best_node(const std::string& uid) const {
  const engine::PodRecord* record = parts_->find_pod(uid);
  if (record == nullptr) return std::unexpected("the pod is not known");
  if (record->bound()) return record->node();
  if (!record->ours || !record->pending) {
    return std::unexpected("the pod does not wait for slicepack");
  }
  if (const auto host = record->pending->planned) return parts_->fleet.find(*host)->name();
  if (record->membership || !record->need || record->pod.gated || !parts_->active()) {
    return std::unexpected(reason_for(*parts_, *record, Detail::kFull));
  }
  const auto host = best_host(*parts_, *record);
  if (!host) return std::unexpected(describe(host.error(), Detail::kFull));
  return (*host)->name();
}

std::optional<PodStatus> Engine::pod(const std::string& uid) const {
  const auto found = parts_->pods.find(uid);
  if (found == parts_->pods.end()) return std::nullopt;
  return survey_pod(*parts_, found->second);
}

std::vector<PodStatus> Engine::pending_singles() const {
  std::vector<PodStatus> pods;
  // Each reason takes a look at the cluster, so pods that are alike share one.
  std::map<std::pair<const Need*, int32_t>, std::string> reasons;
  for (const auto& [id, record] : parts_->tracked) {
    if (!record->ours || !record->pending || record->bound() || record->gang != nullptr) continue;
    if (!record->need || record->pod.gated) {
      pods.push_back(survey_pod(*parts_, *record));
      continue;
    }
    const auto [known, added] = reasons.try_emplace({record->need.get(), record->pod.priority});
    if (added) known->second = survey_pod(*parts_, *record).reason;
    pods.push_back({.ref = record->pod.ref, .reason = known->second});
  }
  return pods;
}

std::vector<SliceStatus> Engine::slices() const { return survey_slices(*parts_); }

std::vector<GangStatus> Engine::gangs() const { return survey_gangs(*parts_); }

Totals Engine::totals() const { return survey_totals(*parts_); }

std::vector<KeptRoom> Engine::kept_room() const { return survey_kept_room(*parts_); }

}  // namespace slicepack
