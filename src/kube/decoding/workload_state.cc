#include "kube/decoding/workload_state.h"

#include <fmt/format.h>

#include <algorithm>

#include "kube/decoding/timestamp.h"
#include "model/resources.h"
#include "model/text.h"

namespace slicepack {
namespace {

bool holds_true(Json flag) { return !flag.is_null() && flag.dump() == "true"; }

// The API's counts are 32 bits wide, so their products fit.
int64_t count_at(Json value, int64_t otherwise) {
  return std::clamp<int64_t>(value.integer().value_or(otherwise), 0, INT32_MAX);
}

int64_t ray_workers(Json spec, std::string_view name) {
  for (const Json group : spec["workerGroupSpecs"].elements()) {
    if (group["groupName"].text() != name) continue;
    // Where KubeRay groups hosts into replicas, each replica is a gang.
    const int64_t hosts = count_at(group["numOfHosts"], 1);
    return hosts > 1 ? hosts : count_at(group["replicas"], 0);
  }
  return 0;
}

int64_t kubeflow_tpu_replicas(Json spec) {
  int64_t total = 0;
  for (const auto& [key, roles] : spec.members()) {
    if (!key.ends_with("ReplicaSpecs")) continue;
    for (const auto& [name, role] : roles.members()) {
      const bool on_tpus = std::ranges::any_of(
          role["template"]["spec"]["containers"].elements(),
          [](Json each) { return !each["resources"]["limits"][kTpu].is_null(); });
      if (on_tpus) total += count_at(role["replicas"], 1);
    }
  }
  return total;
}

}  // namespace

bool leaves_a_gang_short(Json object, const WorkloadOwner& controller, int size) {
  if (size <= 0) return false;
  const Json spec = object["spec"];
  if (controller.kind == "Job") {
    const int64_t parallelism = count_at(spec["parallelism"], 1);
    const int64_t completions = count_at(spec["completions"], parallelism);
    return std::min(parallelism, completions) % size != 0 || completions % size != 0;
  }
  if (controller.kind == "RayCluster")
    return ray_workers(spec, controller.worker_group) % size != 0;
  if (controller.api_version.starts_with("kubeflow.org/")) {
    return kubeflow_tpu_replicas(spec) % size != 0;
  }
  return count_at(spec["replicas"], 0) % size != 0;
}

std::string deadline_warning(Json object) {
  const Json spec = object["spec"];
  const int64_t seconds = count_at(spec["activeDeadlineSeconds"], 0);
  const auto start = parse_timestamp(object["status"]["startTime"].text());
  if (object["kind"].text() != "Job" || seconds == 0 || !start ||
      !describe_inactivity(object).empty()) {
    return "";
  }
  return fmt::format(
      "The Job's activeDeadlineSeconds ({}) runs while it waits, so it fails at {} whether it has "
      "started or not; to limit only the run, set activeDeadlineSeconds in the pod template "
      "instead",
      seconds, format_timestamp(*start + std::chrono::seconds(seconds)));
}

std::string describe_inactivity(Json object) {
  constexpr size_t kLongestMessage = 400;
  if (!object["metadata"]["deletionTimestamp"].is_null()) return "being deleted";
  for (const Json condition : object["status"]["conditions"].elements()) {
    if (condition["status"].text() != "True") continue;
    const std::string_view type = condition["type"].text();
    if (type == "Complete" || type == "Completed" || type == "Succeeded") return "completed";
    if (type == "Failed" || type == "FailureTarget") {
      return fmt::format("failed ({}: {})", condition["reason"].text(),
                         shorten(condition["message"].text(), kLongestMessage));
    }
  }
  const Json spec = object["spec"];
  if (holds_true(spec["suspend"]) || holds_true(spec["runPolicy"]["suspend"])) {
    const std::string_view queue = object["metadata"]["labels"]["kueue.x-k8s.io/queue-name"].text();
    return queue.empty() ? "suspended"
                         : fmt::format(
                               "suspended until Kueue admits it from the queue {}; `kubectl "
                               "describe workloads` says why it has not",
                               quote(queue));
  }
  return spec["replicas"].integer() == 0 || spec["parallelism"].integer() == 0 ? "scaled to zero"
                                                                               : "";
}

}  // namespace slicepack
