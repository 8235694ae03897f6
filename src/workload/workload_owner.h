#pragma once

#include <optional>
#include <string>

#include "model/pod.h"
#include "model/workload_object.h"

namespace slicepack {

// The object that decides whether a pod is replaced. That need not be its controller: a JobSet
// restarts by deleting its Jobs.
struct WorkloadOwner {
  std::string api_version;
  std::string kind;
  std::string ns;
  std::string name;
  std::string uid;           // Empty if the pod does not show it.
  std::string worker_group;  // Of a RayCluster.
  // The pod's ordinal or completion index, or the index of its LeaderWorkerSet group.
  std::optional<int> index;
  // Kueue suspends this workload by deleting its pods, so the object shows no suspension.
  bool hides_suspension = false;

  [[nodiscard]] std::string path() const { return ns + "/" + kind + "/" + name; }
  // Nothing for a kind that slicepack cannot read.
  [[nodiscard]] std::optional<WorkloadRef> ref() const {
    return workload_kind(api_version, kind).transform([this](WorkloadKind id) {
      return WorkloadRef{id, ns, name, uid};
    });
  }
  bool operator==(const WorkloadOwner&) const = default;
};

// Nothing for a bare pod.
std::optional<WorkloadOwner> controller_of(const Pod& pod);
std::optional<WorkloadOwner> owner_of(const Pod& pod);

}  // namespace slicepack
