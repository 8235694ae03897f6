#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "engine/cache/workload_objects.h"
#include "workload/classifier.h"
#include "workload/layout.h"

namespace slicepack::engine {

// Finds the layout that each of our pods is classified with, and hands the pod back to be put again
// when the layout changes. Owners and pods come by separate watches, so a pod waits a moment for
// its owner: classified alone, the pod could be bound without the rest of its gang.
class Layouts {
 public:
  Layouts(Context& context, const WorkloadObjects& objects)
      : context_(context), objects_(objects) {}

  // Null if the pod has no layout, or its owner is unknown.
  std::shared_ptr<const workload::Layout> read(const PodRecord& record, const Pod& pod,
                                               Source source, Classifier& classifier);
  void forget(PodId pod);
  void on(const WorkloadChanged& event);
  std::vector<std::pair<Pod, Source>> take_stale_pods();

  // A pod that waits for its owner counts as gated.
  [[nodiscard]] bool awaits_owner(PodId pod) const { return waiting_.contains(pod); }
  // For a pod whose owner has ended: when the garbage collector should have deleted the pod.
  [[nodiscard]] std::optional<Time> collected_by(PodId pod) const;
  [[nodiscard]] size_t size() const { return as_given_.size(); }

 private:
  [[nodiscard]] Duration patience_for(const Pod& pod, WorkloadKind kind) const;

  Context& context_;
  const WorkloadObjects& objects_;
  std::map<WorkloadRef, std::shared_ptr<const workload::Layout>> layouts_;  // Without UIDs.
  // Each pod as it came in, kept while its layout may change.
  std::map<PodId, std::pair<Pod, Source>> as_given_;
  // When each pod stops waiting for its owner. The wait starts once the watch has shown the pod.
  std::map<PodId, Time> waiting_;
  std::map<PodId, Time> collected_by_;
  std::set<PodId> stale_;
};

}  // namespace slicepack::engine
