#include "cli/drain_owners.h"

#include <fmt/format.h>

#include <algorithm>
#include <thread>

#include "kube/decoding/decode_workload.h"
#include "kube/decoding/timestamp.h"
#include "kube/decoding/workload_paths.h"
#include "kube/waiting.h"
#include "kube/writing/maintenance.h"
#include "kube/writing/workload_writes.h"

namespace slicepack {
namespace {

constexpr Duration kPollInterval = std::chrono::milliseconds(100);

// Anyone can give a pod a JobSet's labels.
bool is_controlled_by(Client& client, const WorkloadRef& job, const WorkloadRef& job_set) {
  const ApiReply reply = client.send({.path = path_of(job)});
  JsonParser parser;
  const auto object = decode_workload(job.kind, parser.parse(reply.body).value_or(Json()));
  return reply.ok() && object && object->controller && object->controller->kind == job_set.kind &&
         object->controller->name == job_set.name;
}

bool ask(Client& client, const Config& config, const DrainPlan& plan,
         const DrainPlan::Owner& owner) {
  const auto is_its = [&](const WorkloadRef& job) {
    return is_controlled_by(client, job, owner.ref);
  };
  if (owner.ref.kind == WorkloadKind::kJobSet && !std::ranges::all_of(owner.jobs, is_its))
    return false;
  // A pod on a lost host may never end.
  const bool waits_for_pods =
      std::ranges::all_of(plan.slice.hosts,
                          [](const HostStatus& host) { return host.fault != "not ready"; }) &&
      std::ssize(plan.slice.hosts) >= plan.slice.expected_hosts;
  const WriteOutcome outcome =
      owner.is_child_job
          ? carry_out(client, DeleteJob{owner.ref, waits_for_pods}, {})
          : carry_out(client, Suspend{.workload = owner.ref, .signature = config.signature()}, {});
  return outcome.result == WriteResult::kDone;
}

bool wait_until_going(Client& client, const PodRef& pod) {
  const auto give_up_at = Clock::now() + kControllerPatience;
  while (!is_going(client, pod)) {
    if (Clock::now() >= give_up_at) return false;
    std::this_thread::sleep_for(kPollInterval);
  }
  return true;
}

}  // namespace

std::set<std::string> evict_through_owners(Client& client, const Config& config,
                                           const DrainPlan& plan) {
  std::set<std::string> going;
  if (!config.suspend_victims) return going;
  const std::string message = fmt::format("evicted to drain slice {}", plan.slice.name);
  for (const DrainPlan::Owner& owner : plan.owners) {
    // Sets DisruptionTarget, as the Eviction API would. A user who may not set that condition can
    // still drain.
    for (const PodRef& pod : owner.pods)
      carry_out(client, drain_mark(pod, message, wall_clock()), {});
    if (!ask(client, config, plan, owner)) continue;
    for (const PodRef& pod : owner.pods) {
      if (!wait_until_going(client, pod)) break;
      going.insert(pod.uid);
    }
  }
  return going;
}

}  // namespace slicepack
