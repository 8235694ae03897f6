#include "chaos/controllers.h"

#include <algorithm>
#include <span>
#include <utility>

namespace slicepack::chaos {

namespace {

std::string child_name(const Workload& workload, int gang) {
  return make_child_job(workload, gang, 0, 0).ref.name;
}

}  // namespace

Controllers::Controllers(World& world) : world_(world) {
  for (const Workload& workload : world.scenario.workloads) {
    progress_.push_back({.pods = std::vector(workload.slots(), kNone),
                         .incarnations = std::vector(workload.all_gangs(), 0)});
    world.input_after(workload.arrival, [this, &workload] {
      progress_[workload.index].arrived = true;
      schedule(workload);
    });
  }
  world.subscribe([this](const Change& change) {
    if (change.of_node || (change.pod && change.pod->site == kNone)) return;
    for (size_t w = 0; w < progress_.size(); ++w) {
      if (std::ranges::contains(progress_[w].pods, change.id)) {
        schedule(world_.scenario.workloads[w]);
      }
    }
  });
  world.subscribe_to_objects([this](const Change& change) {
    if (!change.owner) return;
    const Workload& owner = world_.scenario.workloads[std::stoul(change.owner->ref.name.substr(1))];
    for (const Workload& workload : world_.scenario.workloads) {
      if (&workload.owner() == &owner.owner()) schedule(workload);
    }
  });
}

bool Controllers::is_idle() const {
  return std::ranges::none_of(
      progress_, [this](const Progress& each) { return each.resumes >= world_.time.now(); });
}

Duration Controllers::delay_after_failure(const Workload& workload) const {
  if (!workload.backs_off) return workload.restarts_whole ? workload.restart_delay : 0s;
  // The work queue adds a little, so that no back-off ends in the same moment as a timeout.
  const int failures = std::min(progress_[workload.index].failures, 6);
  return 300ms + std::min<Duration>(10min, 10s * (1 << failures));
}

bool Controllers::admit_latecomer() {
  const auto late = std::ranges::find(progress_, false, &Progress::arrived);
  if (late == progress_.end()) return false;
  late->arrived = true;
  schedule(world_.scenario.workloads[late - progress_.begin()]);
  return true;
}

void Controllers::mend(Workload& workload) {
  if (!workload.flawed()) return;
  world_.time.trace("controller: {} is mended", workload.name);
  workload.withheld = workload.gated = workload.invalid = workload.lacks_volume =
      workload.unbindable = false;
  workload.was_refused = std::exchange(workload.refused_racks, 0) != 0;
  if (const auto owner = world_.owners().find(workload.name);
      std::exchange(workload.asks_too_few, false) && owner != world_.owners().end()) {
    WorkloadObject mended = owner->second;
    ++mended.parts[0].pods;
    world_.put_owner(std::move(mended));
  }
  world_.edit_pod(progress_[workload.index].pods[workload.pods() - 1], [](SimPod& pod) {
    pod.object.gated = false;
    pod.object.annotations.erase("slicepack.io/rank");
  });
  schedule(workload);
}

void Controllers::remove(const Workload& workload) {
  Progress& progress = progress_[workload.index];
  progress.removed = true;
  world_.remove_owner(workload.name);
  for (int gang = 0; gang < workload.all_gangs(); ++gang)
    world_.remove_owner(child_name(workload, gang));
  for (const int id : progress.pods) world_.delete_pod(id);
}

void Controllers::schedule(const Workload& workload) {
  if (std::exchange(progress_[workload.index].scheduled, true)) return;
  world_.time.after(world_.latency(), [this, &workload] {
    progress_[workload.index].scheduled = false;
    reconcile(workload);
  });
}

void Controllers::reconcile(const Workload& workload) {
  Progress& progress = progress_[workload.index];
  const auto owner = world_.owners().find(workload.owner().name);
  const bool has_owner = owner != world_.owners().end();
  if (workload.adds_to != nullptr && !has_owner) {
    if (progress.has_object) return remove(workload);
    for (const int id : progress.pods) world_.delete_pod(id);
    return;
  }
  if (!progress.arrived || progress.removed || (progress.has_object && !has_owner)) return;
  if (has_owner && owner->second.suspended && workload.response == Response::kObeys) {
    give_up_pods(workload, 0, workload.slots());
    progress.begun.clear();
    return write_objects(workload);
  }
  if (workload.kind == Kind::kJobSet && progress.has_object) replace_deleted_jobs(workload);
  const auto lost = [this](int id) {
    const PodPtr pod = world_.truth().pod(id);
    return id != kNone &&
           (!pod || pod->object.terminating || pod->object.phase == PodPhase::kFailed);
  };
  if (workload.has_controller && std::ranges::any_of(progress.pods, lost)) {
    progress.attempt += workload.restarts_whole ? 1 : 0;
    if (workload.restarts_whole) progress.begun.clear();
    for (int& id : progress.pods) {
      // A Job never runs an index again that has succeeded.
      const PodPtr pod = world_.truth().pod(id);
      if (workload.kind == Kind::kJob && pod && pod->object.phase == PodPhase::kSucceeded) continue;
      if (workload.restarts_whole) world_.delete_pod(id);
      if (lost(id)) id = kNone;
    }
    const Duration delay = delay_after_failure(workload);
    ++progress.failures;
    if (delay > 0s) {
      progress.resumes = world_.time.now() + delay;
      world_.time.after(delay, [this, &workload] { schedule(workload); });
    }
  }
  write_objects(workload);
  if (world_.time.now() < progress.resumes) return;
  bool all_bound = true;
  int batch = world_.dice.between(1, 8);
  for (int made = 0; made < workload.slots(); ++made) {
    // A head may come before its workers, or after them.
    const int slot = (made + (workload.index % 2 * workload.pods())) % workload.slots();
    if (progress.pods[slot] == kNone && batch-- == 0) return schedule(workload);
    if (progress.pods[slot] == kNone) create(workload, slot);
    const PodPtr pod = world_.truth().pod(progress.pods[slot]);
    all_bound &= pod && pod->site != kNone;
    // A pod that has to wait for its leader does not use up the batch.
    if (progress.pods[slot] == kNone) ++batch;
  }
  if (all_bound && !std::exchange(progress.ending, true)) {
    world_.input_after(workload.run_time, [this, &workload] { finish(workload); });
  }
}

// These count as no failure.
void Controllers::give_up_pods(const Workload& workload, int first, int count) {
  for (int& id : std::span(progress_[workload.index].pods).subspan(first, count)) {
    const PodPtr pod = world_.truth().pod(id);
    if (pod && pod->object.phase == PodPhase::kSucceeded) continue;
    if (pod && pod->live()) ++world_.evictions[&workload];
    world_.delete_pod(std::exchange(id, kNone));
  }
}

void Controllers::replace_deleted_jobs(const Workload& workload) {
  Progress& progress = progress_[workload.index];
  for (int gang = 0; gang < workload.all_gangs(); ++gang) {
    const int size = workload.part(gang).size;
    const PodPtr first =
        world_.truth().pod(progress.pods[static_cast<size_t>(gang) * workload.size]);
    const bool is_complete = first && first->object.phase == PodPhase::kSucceeded;
    if (is_complete || world_.owners().contains(child_name(workload, gang))) continue;
    give_up_pods(workload, gang * workload.size, size);
    // The new Job knows nothing of the indexes that the old one had finished.
    for (int index = 0; index < size; ++index)
      world_.delete_pod(std::exchange(progress.pods[(gang * workload.size) + index], kNone));
    ++progress.incarnations[gang];
    progress.begun.erase(gang);
  }
}

void Controllers::write_objects(const Workload& workload) {
  Progress& progress = progress_[workload.index];
  if (workload.is_extra()) {
    progress.has_object = true;
    for (int gang = 0; gang < workload.gangs; ++gang) write_child_job(workload, gang);
  }
  if (!workload.has_controller || workload.adds_to != nullptr) return;
  if (!std::exchange(progress.has_object, true)) world_.put_owner(make_owner(workload));
  const auto owner = world_.owners().find(workload.name);
  if (owner == world_.owners().end()) return;
  if (workload.kind == Kind::kJob) write_job(workload, owner->second, 0);
  const auto has_succeeded = [this](int id) {
    const PodPtr pod = world_.truth().pod(id);
    return pod && pod->object.phase == PodPhase::kSucceeded;
  };
  if (workload.kind == Kind::kPyTorchJob && std::ranges::all_of(progress.pods, has_succeeded))
    world_.remove_owner(workload.name);
  if (workload.kind != Kind::kJobSet) return;
  WorkloadObject job_set = owner->second;
  job_set.restarts = progress.attempt;
  job_set.succeeded_jobs.clear();
  bool runs = false;
  for (int gang = 0; gang < workload.all_gangs(); ++gang) {
    const bool is_done = !write_child_job(workload, gang);
    if (is_done) ++job_set.succeeded_jobs[part_name(workload, gang)];
    runs |= !is_done;
  }
  runs ? world_.put_owner(std::move(job_set)) : world_.remove_owner(workload.name);
}

bool Controllers::write_child_job(const Workload& workload, int gang) {
  const Progress& progress = progress_[workload.index];
  WorkloadObject job =
      make_child_job(workload, gang, progress.attempt, progress.incarnations[gang]);
  const auto old = world_.owners().find(job.ref.name);
  if (old != world_.owners().end() && old->second.ref == job.ref) job = old->second;
  return write_job(workload, job, gang * workload.size);
}

bool Controllers::write_job(const Workload& workload, WorkloadObject job, int first) {
  const Progress& progress = progress_[workload.index];
  WorkloadObject::JobProgress& status = job.job.value();
  status.finished.clear();
  for (int index = 0; index < status.parallelism; ++index) {
    const PodPtr pod = world_.truth().pod(progress.pods[first + index]);
    if (pod && pod->object.phase == PodPhase::kSucceeded)
      status.finished.emplace_back(index, index);
  }
  status.succeeded = static_cast<int>(status.finished.size());
  status.failed = workload.backs_off ? progress.failures : 0;
  const bool runs = status.succeeded < status.parallelism;
  runs ? world_.put_owner(std::move(job)) : world_.remove_owner(job.ref.name);
  return runs;
}

void Controllers::create(const Workload& workload, int slot) {
  Progress& progress = progress_[workload.index];
  SimPod pod{.workload = &workload,
             .slot = slot,
             .attempt = progress.attempt,
             .incarnation = progress.incarnations[slot / workload.size]};
  if (workload.withheld && (workload.lone ? slot > 0 : pod.last())) return;
  const auto is_bound = [this](int id) {
    const PodPtr other = world_.truth().pod(id);
    return other && other->site != kNone;
  };
  const int first = workload.first_gang();
  const auto awaited =
      std::span(progress.pods)
          .subspan(static_cast<size_t>(first) * workload.size, workload.part(first).size);
  if (workload.in_turn && pod.gang() != first && !progress.begun.contains(pod.gang()) &&
      !std::ranges::all_of(awaited, is_bound))
    return;
  progress.begun.insert(pod.gang());
  if (const int rank = slot % workload.size; workload.leader_first && rank > 0) {
    const PodPtr leader = world_.truth().pod(progress.pods[slot - rank]);
    int site = leader ? leader->site : kNone;
    if (site == kNone && workload.has_stale_followers && !world_.is_frozen &&
        world_.dice.percent(20))
      site = world_.dice.below(world_.scenario.sites.size());
    if (site == kNone || (workload.owns_slices() && world_.site(site).pool == kNone)) return;
    if (workload.kind == Kind::kJobSet) pod.pinned_pool = world_.site(site).pool;
  }
  if (!workload.pins.empty()) {
    pod.pinned_pool = workload.pins[slot]->pool;
  }
  progress.pods[slot] = world_.create_pod(std::move(pod));
}

// A job's pods succeed one by one, and stay. A server is deleted.
void Controllers::finish(const Workload& workload) {
  if (workload.kind == Kind::kDeployment || workload.kind == Kind::kLeaderWorkerSet) {
    return remove(workload);
  }
  for (const int id : progress_[workload.index].pods) {
    world_.time.after(world_.dice.up_to(3s), [this, id] {
      const PodPtr pod = world_.truth().pod(id);
      if (!pod || pod->site == kNone || !pod->live()) return;
      world_.edit_pod(id, [](SimPod& edited) { edited.object.phase = PodPhase::kSucceeded; });
    });
  }
}

}  // namespace slicepack::chaos
