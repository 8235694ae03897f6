#include "cli/drain_owners.h"

#include <fmt/format.h>

#include <algorithm>
#include <thread>

#include "kube/decoding/timestamp.h"
#include "kube/waiting.h"
#include "kube/writing/maintenance.h"
#include "kube/writing/workload_writes.h"

namespace slicepack {
namespace {

constexpr Duration kPollInterval = std::chrono::milliseconds(100);

bool ask(Client& client, const Config& config, const DrainPlan::Owner& owner) {
  const WriteOutcome outcome =
      owner.is_child_job
          ? carry_out(client, DeleteJob{owner.ref}, {})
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
    // The Eviction API would set the condition. A user without that right still drains.
    for (const PodRef& pod : owner.pods)
      carry_out(client, drain_mark(pod, message, wall_clock()), {});
    if (!ask(client, config, owner)) continue;
    for (const PodRef& pod : owner.pods) {
      if (!wait_until_going(client, pod)) break;
      going.insert(pod.uid);
    }
  }
  return going;
}

}  // namespace slicepack
