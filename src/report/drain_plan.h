#pragma once

#include <expected>
#include <set>
#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "model/pod.h"
#include "model/workload_object.h"
#include "report/snapshot.h"

namespace slicepack {

// What draining a slice takes.
struct DrainPlan {
  // Evicted whole or not at all: a gang set, a gang, or one of slicepack's single pods.
  struct Victim {
    std::string title;  // "gang ml/train"
    std::vector<Pod> pods;
    int elsewhere = 0;  // How many of the pods are bound outside the slice.
  };

  // A workload, or one Job of a JobSet, all of whose running pods are victims.
  struct Owner {
    WorkloadRef ref;
    bool is_child_job = false;
    std::vector<PodRef> pods;
    std::set<WorkloadRef> jobs;  // The pods' own controllers.
  };

  SliceStatus slice;
  std::vector<Victim> victims;
  std::vector<Owner> owners;
  std::vector<PodRef> strangers;  // Other schedulers' pods, which stay. Omits DaemonSet pods.
};

// `view` must come from view_from_outside, called with these `pods`.
std::expected<DrainPlan, std::string> plan_drain(const Snapshot& view, const std::vector<Pod>& pods,
                                                 std::string_view slice,
                                                 std::string_view scheduler);

// One line for each budget that all the victims together would exceed. As in the Eviction API, only
// ready pods count against a budget. `ready` has their UIDs.
std::vector<std::string> exceeded_budgets(const DrainPlan& plan,
                                          const std::vector<DisruptionBudget>& budgets,
                                          const std::unordered_set<std::string>& ready);

// Safe to print.
std::string drain_plan_text(const DrainPlan& plan);

}  // namespace slicepack
