#include "chaos/owners.h"

#include "chaos/picture.h"

namespace slicepack::chaos {
namespace {

std::optional<WorkloadObject> read(const World& world, const WorkloadRef& ref) {
  const auto found = world.owners().find(ref.name);
  if (found == world.owners().end() || found->second.ref != ref) return std::nullopt;
  return found->second;
}

const Workload& workload_of(const World& world, const WorkloadRef& ref) {
  return world.scenario.workloads.at(std::stoul(ref.name.substr(1)));
}

}  // namespace

WriteResult apply_write(World& world, const Suspend& write) {
  auto object = read(world, write.workload);
  if (!object) return WriteResult::kGone;
  if (object->suspended) return WriteResult::kDone;
  if (write.generation != object->generation) return WriteResult::kUnknown;
  if (workload_of(world, object->ref).response == Response::kRefuses) return WriteResult::kRefused;
  ++world.tally["workloads suspended"];
  object->suspended = true;
  object->mark = write.signature;
  object->mark_is_void = false;
  world.put_owner(*object);
  return WriteResult::kDone;
}

WriteResult apply_write(World& world, const DeleteJob& write) {
  const auto object = read(world, write.job);
  if (!object) return WriteResult::kGone;
  require(object->controller.has_value(), "G10", "{} is deleted, and is no JobSet's",
          write.job.name);
  if (workload_of(world, object->ref).response != Response::kObeys || object->job->succeeded > 0)
    return WriteResult::kRefused;
  ++world.tally["Jobs of JobSets deleted"];
  world.remove_owner(write.job.name);
  return WriteResult::kDone;
}

void apply_write(World& world, const Resume& write) {
  auto object = read(world, write.workload);
  if (!object || object->mark != write.signature || object->generation != write.generation) return;
  object->suspended &= object->mark_is_void;
  object->mark.clear();
  object->mark_is_void = false;
  world.put_owner(*object);
}

void set_suspension(World& world, const Workload& workload, bool suspended) {
  const auto found = world.owners().find(workload.name);
  if (found == world.owners().end() || found->second.suspended == suspended) return;
  WorkloadObject object = found->second;
  object.suspended = suspended;
  object.mark_is_void = !object.mark.empty();
  world.put_owner(std::move(object));
}

void audit_deletion(const World& world, const SimPod& pod) {
  const Workload& w = *pod.workload;
  // While a JobSet runs on, it cannot be suspended, and deleting one of its Jobs would lose the
  // record of that Job's succeeded pods.
  const Picture truth = Picture::of_truth(world);
  const auto runs_on = [&w](const Placed& p) {
    return p.runs() && &p.workload().owner() == &w.owner() && !p.pod->object.marked_for_eviction;
  };
  const auto has_succeeded = [&](const Placed& p) {
    return p.succeeded() && p.in_gang_of(truth.pods.at(pod.id));
  };
  const bool has_write = truth.count(runs_on) == 0 || truth.count(has_succeeded) == 0;
  const bool goes_whole = (w.kind == Kind::kJobSet && has_write) ||
                          (w.kind == Kind::kJob && w.gangs == 1) ||
                          (w.kind == Kind::kPyTorchJob && w.spare_workers == 0);
  const bool is_spared = goes_whole && w.owner_is_readable && w.response == Response::kObeys &&
                         world.scenario.readable.contains(WorkloadKind::kJob) &&
                         pod.object.marked_for_eviction != EvictionCause::kRelocation;
  require(!world.is_calm || !is_spared || !pod.live(), "G10",
          "{} is deleted, though its workload could be suspended", pod.name());
}

void audit_suspensions(const World& world) {
  for (const auto& [name, object] : world.owners())
    require(!object.suspended && object.mark.empty(), "G10", "{} is left suspended", name);
}

}  // namespace slicepack::chaos
