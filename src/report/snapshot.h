#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/engine.h"
#include "engine/status.h"
#include "report/notice.h"
#include "report/totals.h"

namespace slicepack {

// Something that slicepack or kube-scheduler has said about a pod, or anyone about a workload.
struct Remark {
  PodRef pod;  // Or the workload.
  std::string source;
  std::string reason;  // Such as "GangWaiting".
  std::string message;
  std::optional<Time> time;
  std::string kind = "Pod";
  std::optional<Notice> notice;
  std::string tenant_report;  // A TenantReport as JSON, if the event carries one.
};

// What a workload's own object and events say, even after its pods have gone.
struct Story {
  std::string ns;
  std::string kind;
  std::string name;
  // Such as "suspended". Empty if the workload is active or unreadable.
  std::string state;
  std::string warning;         // For a Job whose deadline runs.
  std::vector<Remark> events;  // Oldest first.
};

struct WorkloadName {
  std::string kind;  // Empty matches any kind.
  std::string name;
};

// A pod, and the workloads that it belongs to: its Job, and that Job's JobSet.
struct KnownPod {
  PodStatus status;
  std::vector<WorkloadName> workloads;
};

// What the slices, gangs, top and explain commands report on.
struct Snapshot {
  // The scheduler's mode; absent if the snapshot was worked out from the cluster instead.
  std::optional<Mode> mode;
  std::vector<SliceStatus> slices;
  std::vector<GangStatus> gangs;
  std::vector<PodStatus> singles;               // Pending pods of ours that are in no gang.
  std::optional<std::vector<ChipUsage>> usage;  // Absent if the source cannot tell.
  std::vector<BookingStatus> bookings;
  std::vector<TeamTotal> teams;
  // For a user who may read one namespace. Such a user gets `shapes` in place of `slices`.
  bool is_of_namespace = false;
  std::vector<ShapeTotal> shapes;
  std::optional<Time> reported_at;  // When the scheduler wrote that user's TenantReport.

  // The fields below are filled only from the cluster, and not from the status API.
  std::vector<KnownPod> pods;             // Every pod, whatever its scheduler.
  std::vector<Remark> remarks;            // Oldest first.
  std::vector<StatusSummary> incomplete;  // The gangs that lack pods.
  std::vector<Story> stories;
};

}  // namespace slicepack
