#include "support/rig.h"

#include <algorithm>
#include <ranges>
#include <stdexcept>

#include "model/keys.h"

namespace slicepack::test {

Rig::Rig(Config config) : config_(std::move(config)) {
  config_.stores_state = true;
  restart();
}

void Rig::configure(const Config& config) {
  config_.reload(config);
  engine->configure(config, now);
  settle();
}

void Rig::restart() {
  engine = std::make_unique<Engine>(config_);
  open_calls_.clear();
  for (const auto& [name, node] : nodes) engine->put_node(node);
  for (const auto& [uid, pod] : pods) engine->put_pod(pod, now);
  for (const auto& [key, object] : objects) engine->put_object(object);
  for (const CatalogKind kind : watched_) engine->set_watched(kind, true);
  for (const auto& [name, object] : workloads) engine->put_workload(object, now);
  for (const WorkloadKind kind : watched_workloads_) engine->set_watched(kind, true, now);
  if (stored) engine->restore(*stored, now);
  engine->set_mode(Mode::kActive, now);
  settle();
}

void Rig::add(const Node& node) {
  engine->put_node(nodes[node.name] = node);
  settle();
}

void Rig::add(const std::vector<Node>& more) {
  for (const Node& node : more) add(node);
}

void Rig::remove_node(const std::string& name) {
  nodes.erase(name);
  engine->remove_node(name);
  settle();
}

void Rig::add(Pod pod) {
  if (pod.created == Time()) pod.created = now += Duration(1);
  engine->put_pod(pods[pod.ref.uid] = pod, now);
  settle();
}

void Rig::add_job(const std::string& name, const std::string& topology, int count, int priority) {
  for (int i = 0; i < count; ++i) {
    add(PodBuilder(name + "-" + std::to_string(i)).job(name, i).tpu(topology).priority(priority));
  }
}

void Rig::remove(const std::string& uid) {
  engine->remove_pod(uid, now);
  pods.erase(std::string(uid));
  settle();
}

void Rig::remove_all(const std::string& prefix) {
  for (const Pod* pod : named(prefix)) remove(pod->ref.uid);
}

void Rig::put(const CatalogObject& object) {
  const auto kind = static_cast<CatalogKind>(object.index());
  engine->put_object(objects[{kind, key_of(object)}] = object);
  watch(kind);
}

void Rig::erase(CatalogKind kind, const std::string& key) {
  engine->remove_object(kind, key);
  objects.erase({kind, key});
  settle();
}

void Rig::watch(CatalogKind kind) {
  watched_.insert(kind);
  engine->set_watched(kind, true);
  settle();
}

void Rig::put(const WorkloadObject& object) {
  WorkloadObject& kept = workloads[object.ref.name] = object;
  if (kept.created == Time()) kept.created = now;
  ++kept.generation;
  engine->put_workload(kept, now);
  watch(kept.ref.kind);
}

void Rig::erase(const std::string& workload) {
  engine->remove_workload(workloads.extract(workload).mapped().ref, now);
  settle();
}

void Rig::watch(WorkloadKind kind) {
  watched_workloads_.insert(kind);
  engine->set_watched(kind, true, now);
  settle();
}

void Rig::drain() {
  for (const Pod* pod : named("")) {
    if (pod->terminating) remove(pod->ref.uid);
  }
}

std::vector<std::string> Rig::filter(const std::string& uid, std::vector<std::string> offered) {
  if (offered.empty()) {
    for (const auto& [name, node] : nodes) offered.push_back(name);
  }
  const FilterResult result = engine->filter(pods.at(uid), offered, now);
  rejection = result.rejected.empty() ? "" : result.rejected[0].text;
  std::vector<std::string> allowed;
  allowed.reserve(result.allowed.size());
  for (const size_t i : result.allowed) allowed.push_back(offered[i]);
  settle();
  return allowed;
}

CallId Rig::bind(const std::string& uid, const std::string& node) {
  open_calls_[++last_call_] = uid;
  engine->bind(last_call_, {pods.at(uid).ref, node}, now);
  settle();
  return last_call_;
}

void Rig::schedule() {
  const auto progress = [this] { return std::pair(bound(""), open_calls_.size()); };
  for (std::optional<std::pair<int, size_t>> before; before != progress();) {
    before = progress();
    for (const auto& [uid, pod] : pods) {
      const bool at_barrier =
          std::ranges::any_of(open_calls_, [&uid](const auto& call) { return call.second == uid; });
      if (!pod.node.empty() || pod.terminating || at_barrier || ignored.contains(uid)) continue;
      if (!filter(uid).empty()) bind(uid, engine->best_node(uid).value());
    }
  }
}

void Rig::advance(Duration time) {
  const Time end = now + time;
  while (now < end) {
    now = std::clamp(engine->next_deadline().value_or(end), now + Duration(1), end);
    settle();
  }
}

void Rig::settle() {
  while (true) {
    const int64_t steps = engine->planning_steps();
    const std::vector<Effect> effects = engine->settle(now);
    most_steps = std::max(most_steps, engine->planning_steps() - steps);
    engine->check_invariants();
    if (effects.empty())
      return checks_plan && !config_.steps_per_quantum ? engine->check_plan() : void();
    for (const Effect& effect : effects) apply(effect);
  }
}

void Rig::apply(const Effect& effect) {
  if (const auto* write = std::get_if<Nominate>(&effect)) {
    if (!pods.contains(write->pod.uid)) {
      return engine->nomination_done(write->pod.uid, WriteResult::kGone, now);
    }
    Pod& pod = pods.at(write->pod.uid);
    if (write->set_node) pod.nominated_node = write->node;
    pod.annotations.set(keys::kWake, write->wake);
    ++nominations;
    engine->nomination_done(pod.ref.uid, WriteResult::kDone, now);
    engine->put_pod(pod, now);
  } else if (const auto* binding = std::get_if<Bind>(&effect)) {
    WriteResult result = binding_results.empty() ? WriteResult::kDone : binding_results[0];
    if (unbindable.contains(binding->pod.uid)) result = WriteResult::kRefused;
    if (!binding_results.empty()) binding_results.erase(binding_results.begin());
    engine->binding_done(binding->pod.uid, result, "denied", now);
    if (result != WriteResult::kDone) return;
    Pod& pod = pods.at(binding->pod.uid);
    pod.node = binding->node;
    pod.started = now;
    if (!binding->lenders.empty()) pod.annotations.set(keys::kLenders, binding->lenders);
    pod.nominated_node.clear();
    if (!binding->gang.empty()) pod.annotations.set(keys::kAssignedGang, binding->gang);
    if (!binding->slice.empty()) pod.annotations.set(keys::kAssignedSlice, binding->slice);
    pod.annotations.set(keys::kPath, name_of(binding->path));
    if (!binding->unmodelled.empty()) pod.annotations.set(keys::kNotModelled, binding->unmodelled);
    pod.said_unscheduled = false;
    if (!bindings_lag) engine->put_pod(pod, now);
  } else if (const auto* repair = std::get_if<MarkScheduled>(&effect)) {
    Pod& pod = pods.at(repair->pod.uid);
    pod.said_unscheduled = false;
    engine->put_pod(pod, now);
  } else if (const auto* answer = std::get_if<Answer>(&effect)) {
    answers[answer->call] = answer->error;
    open_calls_.erase(answer->call);
  } else if (const auto* event = std::get_if<Announce>(&effect)) {
    events.push_back(*event);
  } else if (const auto* end = std::get_if<GangEnded>(&effect)) {
    ends.push_back(*end);
  } else if (const auto* expensive = std::get_if<ExpensivePlanning>(&effect)) {
    expensive_gangs.push_back(expensive->gang);
  } else if (const auto* over = std::get_if<Overcommitted>(&effect)) {
    overcommitted.push_back(*over);
  } else if (const auto* unknown = std::get_if<UnknownAccelerator>(&effect)) {
    unknown_accelerators.push_back(*unknown);
  } else if (const auto* save = std::get_if<SaveState>(&effect)) {
    if (save_result == WriteResult::kDone) stored = save->state;
    engine->state_saved(save_result, now);
  } else if (const auto* resumption = std::get_if<Resume>(&effect)) {
    resume(*resumption);
  } else if (const auto* trial = std::get_if<DryRun>(&effect)) {
    kept_during_dry_run = engine->kept_room();
    std::vector<Denial> denials;
    for (const PodRef& ref : trial->pods) {
      if (undeletable.contains(ref.uid))
        denials.push_back({ref.uid, "denied by policy", deletion_error == WriteResult::kRefused});
    }
    for (const Bind& tried : trial->bindings) {
      if (unbindable.contains(tried.pod.uid))
        denials.push_back({.uid = tried.pod.uid, .error = "denied", .of_binding = true});
    }
    const bool answered = std::ranges::all_of(denials, &Denial::definite);
    engine->dry_run_done(trial->id, answered ? WriteResult::kDone : WriteResult::kUnknown, denials,
                         now);
  } else if (const auto* eviction = std::get_if<Evict>(&effect)) {
    evict(*eviction);
  } else if (const auto* creation = std::get_if<CreateSlice>(&effect)) {
    create(creation->slice);
  } else if (const auto* deletion = std::get_if<DeleteSlice>(&effect)) {
    auto& slice = std::get<DynamicSlice>(objects.at({CatalogKind::kSlice, deletion->name}));
    slice.terminating = true;
    engine->put_object(slice);
  } else if (const auto* marks = std::get_if<MarkNode>(&effect)) {
    mark(*marks);
  } else if (const auto* release = std::get_if<ReleaseClaim>(&effect)) {
    releases.push_back(*release);
  }
}

void Rig::create(const DynamicSlice& slice) {
  if (!slice_refusal.empty())
    return engine->slice_created(slice.key, WriteResult::kRefused, slice_refusal, now);
  DynamicSlice created = slice;
  created.uid = std::to_string(++slices_created);
  engine->slice_created(slice.key, WriteResult::kDone, "", now);
  engine->put_object(objects[{CatalogKind::kSlice, slice.key}] = created);
}

void Rig::mark(const MarkNode& marks) {
  Node& node = nodes.at(marks.node);
  const Taint taint{std::string(keys::kStrandedTaint), marks.signature, "NoSchedule"};
  std::erase(node.taints, taint);
  if (marks.stranded) node.taints.push_back(taint);
  if (marks.kept || !node.kept_by.empty()) {
    node.scale_down_disabled = marks.kept ? std::optional("true") : std::nullopt;
    node.kept_by = marks.kept ? marks.signature : "";
  }
  engine->put_node(node);
}

// As in the API server, a pod that is not bound goes at once.
void Rig::delete_pod(const std::string& uid, Duration period) {
  Pod& pod = pods.at(uid);
  pod.terminating = true;
  pod.grace_ends = now + period;
  engine->put_pod(pod, now);
  if (!pod.node.empty()) return;
  engine->remove_pod(uid, now);
  pods.erase(uid);
}

bool Rig::write(const std::variant<Suspend, DeleteJob>& change) {
  const auto* suspend = std::get_if<Suspend>(&change);
  const WorkloadRef& ref = suspend != nullptr ? suspend->workload : std::get<DeleteJob>(change).job;
  if (unwritable.contains(ref.name)) return false;
  if (suspend == nullptr) {
    deleted_jobs.push_back(ref.name);
    workloads.erase(ref.name);
    engine->remove_workload(ref, now);
    return true;
  }
  WorkloadObject& object = workloads.at(ref.name);
  object.suspended = true;
  object.mark = suspend->signature;
  ++object.generation;
  engine->put_workload(object, now);
  return true;
}

void Rig::resume(const Resume& resumption) {
  WorkloadObject& object = workloads.at(resumption.workload.name);
  if (object.generation == resumption.generation && !unwritable.contains(object.ref.name)) {
    object.suspended = object.suspended && object.mark_is_void;
    object.mark.clear();
    object.mark_is_void = false;
    ++object.generation;
    engine->put_workload(object, now);
  }
  engine->resume_done(resumption.workload, now);
}

void Rig::evict(const Evict& eviction) {
  WriteResult result = WriteResult::kDone;
  ++evictions;
  std::set<std::string> left_to_owners;
  for (const auto& [change, covered] : eviction.through_owners) {
    if (write(change)) left_to_owners.insert_range(covered | std::views::transform(&PodRef::uid));
  }
  for (const PodRef& ref : eviction.pods) {
    Pod& pod = pods.at(ref.uid);
    pod.marked_for_eviction = eviction.cause;
    pod.eviction_message = eviction.message;
    const bool is_owners = left_to_owners.contains(ref.uid);
    if (is_owners ? !controllers_act : undeletable.contains(ref.uid)) {
      if (!is_owners) result = WriteResult::kRefused;
      engine->put_pod(pod, now);
      continue;
    }
    if (!is_owners && !pod.terminating) deleted_pods.insert(ref.uid);
    const auto shortened = eviction.shortened.find(ref.uid);
    const bool is_shortened = !is_owners && shortened != eviction.shortened.end();
    delete_pod(ref.uid, is_shortened ? shortened->second : grace);
  }
  engine->eviction_done(eviction.id, result, now);
}

std::vector<const Pod*> Rig::named(const std::string& prefix) const {
  std::vector<const Pod*> found;
  for (const auto& [uid, pod] : pods) {
    if (uid.starts_with(prefix)) found.push_back(&pod);
  }
  return found;
}

int Rig::bound(const std::string& prefix) const {
  return static_cast<int>(std::ranges::count_if(
      named(prefix), [](const Pod* pod) { return !pod->node.empty() && !pod->terminating; }));
}

int Rig::nominated(const std::string& prefix) const {
  return static_cast<int>(std::ranges::count_if(
      named(prefix), [](const Pod* pod) { return !pod->nominated_node.empty(); }));
}

int Rig::terminating(const std::string& prefix) const {
  return static_cast<int>(std::ranges::count_if(named(prefix), &Pod::terminating));
}

std::set<std::string> Rig::slices(const std::string& prefix) const {
  std::set<std::string> names;
  for (const Pod* pod : named(prefix)) {
    if (const auto slice = pod->annotations.find(keys::kAssignedSlice)) names.emplace(*slice);
  }
  return names;
}

std::multiset<std::string> Rig::domains(const std::string& prefix, const std::string& key) const {
  std::multiset<std::string> values;
  for (const Pod* pod : named(prefix)) {
    if (!pod->node.empty()) values.emplace(nodes.at(pod->node).labels.get(key));
  }
  return values;
}

GangStatus Rig::gang(const std::string& name) const {
  for (const GangStatus& status : engine->gangs()) {
    if (status.name == name) return status;
  }
  throw std::out_of_range("no gang " + name);
}

std::string Rig::reason(const std::string& uid) const { return engine->pod(uid).value().reason; }

}  // namespace slicepack::test
