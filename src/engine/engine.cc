#include "engine/engine.h"

#include "engine/router.h"

namespace slicepack {
namespace {

template <typename Value>
Value whole_view(const Engine& engine, Reading (Engine::*read)(Value&) const) {
  Value view;
  read_whole((engine.*read)(view));
  return view;
}

}  // namespace

Engine::Engine(Config config) : Engine(std::move(config), std::make_shared<Classifier>()) {}
Engine::Engine(Config config, std::shared_ptr<Classifier> classifier)
    : router_(std::make_unique<engine::Router>(std::move(config), std::move(classifier))) {}
Engine::~Engine() = default;

engine::Router& Engine::at(Time now) {
  router_->context.agenda.advance_to(now);
  return *router_;
}

void Engine::set_mode(Mode mode, Time now) { at(now).set_mode(mode); }

void Engine::configure(const Config& config, Time now) { at(now).configure(config); }

void Engine::restore(const state::State& stored, Time now) { at(now).restore(stored); }

Mode Engine::mode() const { return router_->context.mode(); }

void Engine::put_node(Node node) { router_->put_node(std::move(node)); }

void Engine::remove_node(const std::string& name) { router_->remove_node(name); }

void Engine::put_pod(Pod pod, Time now) { at(now).see_pod(std::move(pod)); }

void Engine::remove_pod(const std::string& uid, Time now) { at(now).see_deletion(uid); }

void Engine::put_budget(DisruptionBudget budget) { router_->cache.budgets.put(std::move(budget)); }

void Engine::remove_budget(const std::string& ns, const std::string& name) {
  router_->cache.budgets.remove(ns, name);
}

void Engine::retain_nodes(const std::unordered_set<std::string>& names) {
  std::vector<std::string> gone;
  for (const Host* host : router_->fleet.select(Selector())) {
    if (!names.contains(host->name())) gone.push_back(host->name());
  }
  for (const std::string& name : gone) remove_node(name);
}

void Engine::retain_pods(const std::unordered_set<std::string>& uids, Time now) {
  at(now).take_departures();
  for (const engine::PodRecord* record : router_->cache.pods_other_than(uids)) {
    router_->workloads.restarts.note_unlisted(*record);
    // A pod that only a call from kube-scheduler has shown may be newer than the list.
    router_->remove_pod(*record, /*tombstone=*/!record->pending || record->pending->confirmed);
  }
}

void Engine::retain_budgets(const std::unordered_set<std::string>& names) {
  router_->cache.budgets.retain(names);
}

void Engine::put_object(CatalogObject object) {
  router_->cache.catalog.put(std::move(object));
  router_->deliver();
}

void Engine::remove_object(CatalogKind kind, const std::string& key) {
  router_->cache.catalog.remove(kind, key);
  router_->deliver();
}

void Engine::retain_objects(CatalogKind kind, const std::unordered_set<std::string>& keys) {
  router_->cache.catalog.retain(kind, keys);
  router_->deliver();
}

void Engine::set_watched(CatalogKind kind, bool watched) {
  router_->cache.catalog.set_watched(kind, watched);
  router_->deliver();
}

void Engine::put_workload(WorkloadObject object, Time now) {
  at(now).cache.workloads.put(std::move(object));
  router_->deliver();
}

void Engine::remove_workload(const WorkloadRef& workload, Time now) {
  at(now).cache.workloads.remove(workload);
  router_->deliver();
}

void Engine::retain_workloads(WorkloadKind kind, const std::unordered_set<std::string>& keys,
                              Time now) {
  at(now).cache.workloads.retain(kind, keys);
  router_->deliver();
}

void Engine::set_watched(WorkloadKind kind, bool watched, Time now) {
  at(now).cache.workloads.set_watched(kind, watched);
  router_->deliver();
}

void Engine::load_catalog(CatalogSnapshot snapshot) {
  for (WorkloadObject& object : snapshot.workloads) put_workload(std::move(object), Time());
  for (const WorkloadKind kind : snapshot.complete_workloads) set_watched(kind, true, Time());
  for (CatalogObject& object : snapshot.objects) put_object(std::move(object));
  for (const CatalogKind kind : snapshot.complete) set_watched(kind, true);
}

FilterResult Engine::filter(const Pod& pod, std::span<const std::string> nodes, Time now) {
  FilterResult result = router_->handoff.verbs.filter(pod, at(now).receive(pod, nodes), nodes);
  router_->deliver();
  return result;
}

std::vector<int> Engine::prioritize(const Pod& pod, std::span<const std::string> nodes) const {
  return router_->handoff.verbs.prioritize(pod, nodes);
}

void Engine::bind(CallId call, const BindRequest& request, Time now) {
  at(now).catch_up();
  router_->handoff.verbs.bind(call, request);
  router_->deliver();
}

void Engine::abandon(CallId call) { router_->handoff.abandon(call); }

std::vector<size_t> Engine::preempt(const Pod& pod, std::span<const PreemptCandidate> candidates,
                                    Time now) {
  std::vector<size_t> kept = router_->handoff.verbs.preempt(at(now).receive(pod, {}), candidates);
  router_->deliver();
  return kept;
}

void Engine::nomination_done(const std::string& uid, WriteResult result, Time now) {
  at(now).handoff.nomination_done(uid, result);
}

void Engine::binding_done(const std::string& uid, WriteResult result, const std::string& error,
                          Time now) {
  at(now).binding_done(uid, result, error);
}

void Engine::dry_run_done(uint64_t id, WriteResult result, std::span<const Denial> denials,
                          Time now) {
  at(now).commit.dry_runs.done(engine::DryRunId{id}, result, denials);
  if (!denials.empty()) router_->saver.touch();
  router_->deliver();
}

void Engine::eviction_done(uint64_t id, WriteResult result, Time now) {
  at(now).commit.evictor.write_done(engine::EvictionId{id}, result);
  router_->saver.touch();
  router_->deliver();
}

void Engine::slice_created(const std::string& name, WriteResult result, const std::string& error,
                           Time now) {
  at(now).capacity.formation.write_done(name, result, error);
  router_->capacity.touch();
  router_->deliver();
}

void Engine::state_saved(WriteResult result, Time now) {
  at(now).saver.write_done(result);
  router_->deliver();
}

void Engine::usage_archived(Time before, Time now) {
  at(now).workloads.accounts.forget_days_before(before);
  router_->saver.touch();
}

void Engine::resume_done(const WorkloadRef& workload, Time now) {
  at(now).commit.suspensions.write_done(workload);
}

void Engine::note_holdup(const std::string& uid, const std::string& holdup, Time now) {
  if (const auto* record = at(now).cache.find(uid)) router_->gangs.note_holdup(*record, holdup);
}

std::vector<Effect> Engine::settle(Time now) { return at(now).settle(); }

std::optional<Time> Engine::next_deadline() const { return router_->context.agenda.next_alarm(); }

size_t Engine::bindings_in_progress() const { return router_->commit.binder.in_progress(); }

bool Engine::has_last_writes() const {
  return router_->saver.is_writing() || router_->commit.suspensions.is_writing();
}

bool Engine::is_binding_directly(const std::string& uid, Time now) const {
  const engine::PodRecord* record = router_->cache.find(uid);
  return record != nullptr && router_->direct.is_busy_with(*record, now);
}

int64_t Engine::planning_steps() const { return router_->fleet.effort().steps(); }

size_t Engine::nominations_in_progress() const {
  return router_->handoff.nominations_in_progress();
}

std::optional<std::string> Engine::best_node(const std::string& uid) const {
  const engine::PodRecord* record = router_->cache.find(uid);
  if (record == nullptr) return std::nullopt;
  return router_->status.survey.best_node(*record);
}

std::optional<PodStatus> Engine::pod(const std::string& uid) const {
  const engine::PodRecord* record = router_->cache.find(uid);
  if (record == nullptr) return std::nullopt;
  return router_->status.survey.pod(*record);
}

std::vector<PodStatus> Engine::pending_singles() const {
  return whole_view(*this, &Engine::read_pending_singles);
}

std::vector<SliceStatus> Engine::slices() const { return router_->status.survey.slices(); }

std::vector<GangStatus> Engine::gangs() const { return whole_view(*this, &Engine::read_gangs); }

std::vector<StatusSummary> Engine::summaries() const {
  return whole_view(*this, &Engine::read_summaries);
}

Totals Engine::totals() const { return whole_view(*this, &Engine::read_totals); }

std::vector<ChipUsage> Engine::usage() const { return whole_view(*this, &Engine::read_usage); }

std::vector<BookingStatus> Engine::bookings() const { return router_->status.survey.bookings(); }

state::Usage Engine::accounts() const { return router_->workloads.accounts.stored(); }

std::vector<Team> Engine::teams() const { return router_->context.config.teams; }

std::vector<std::string> Engine::namespaces() const {
  return {std::from_range, router_->fleet.catalog().namespaces() | std::views::keys};
}

std::vector<KeptRoom> Engine::kept_room() const { return router_->status.survey.kept_room(); }

Reading Engine::read_pending_singles(std::vector<PodStatus>& into) const {
  return router_->status.survey.pending_singles(into);
}

Reading Engine::read_gangs(std::vector<GangStatus>& into) const {
  return router_->status.survey.gangs(into);
}

Reading Engine::read_summaries(std::vector<StatusSummary>& into) const {
  return router_->status.summaries(into);
}

Reading Engine::read_totals(Totals& into) const { return router_->status.survey.totals(into); }

Reading Engine::read_usage(std::vector<ChipUsage>& into) const {
  return router_->status.survey.usage(into);
}

void Engine::check_invariants() const { router_->check_invariants(); }

void Engine::check_plan() { router_->schedule.check_plan(router_->handoff.gate()); }

}  // namespace slicepack
