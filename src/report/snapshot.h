#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/engine.h"
#include "engine/status.h"

namespace slicepack {

// Something that slicepack or kube-scheduler has said about a pod.
struct Remark {
  PodRef pod;
  std::string source;
  std::string reason;  // Such as "GangWaiting".
  std::string message;
  std::optional<Time> time;
};

// A pod, and the names of the workloads that it belongs to: its Job, and that Job's JobSet.
struct KnownPod {
  PodStatus status;
  std::vector<std::string> workloads;
};

// What the slices, gangs and explain commands report on.
struct Snapshot {
  // The scheduler's mode; absent if the snapshot was worked out from the cluster instead.
  std::optional<Mode> mode;
  std::vector<SliceStatus> slices;
  std::vector<GangStatus> gangs;
  std::vector<PodStatus> singles;  // Pending pods of ours that are in no gang.

  // Only the cluster tells these.
  std::vector<KnownPod> pods;   // Every pod, whatever its scheduler.
  std::vector<Remark> remarks;  // Oldest first.
};

}  // namespace slicepack
