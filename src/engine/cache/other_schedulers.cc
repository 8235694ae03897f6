#include "engine/cache/other_schedulers.h"

#include <algorithm>
#include <array>

#include "model/keys.h"
#include "placement/scores.h"
#include "workload/annotations.h"
#include "workload/kinds/labels.h"

namespace slicepack::engine {
namespace {

// Labels or annotations.
constexpr auto kGroupKeys = std::to_array<std::string_view>(
    {workload::kGangKey, workload::kGangSizeKey, keys::kAssignedGang, keys::kVolcanoGroup,
     "scheduling.x-k8s.io/pod-group", "pod-group.scheduling.sigs.k8s.io",
     "pod-group.scheduling.sigs.k8s.io/name", keys::kKoordinatorGang, keys::kYunikornGroup,
     keys::kKaiGroup, keys::job::kIndex, keys::jobset::kName, keys::lws::kGroupKey,
     keys::ray::kCluster, keys::kubeflow::kName, keys::kueue::kGroup});

}  // namespace

bool is_ordinary(const Pod& pod, const Scoring& scoring) {
  if (pod.permanent || !pod.resource_claims.empty() || pod.rules->unmodelled ||
      pod.requests.tpus() > 0 || scarce_in(scoring, pod.requests) != 0) {
    return false;
  }
  bool accelerated = false;
  pod.requests.for_each([&](std::string_view name, int64_t /*amount*/) {
    accelerated |= name.contains("gpu") || name.starts_with("nvidia.com/");
  });
  return !accelerated && std::ranges::none_of(kGroupKeys, [&](std::string_view key) {
    return pod.labels.contains(key) || pod.annotations.contains(key);
  });
}

}  // namespace slicepack::engine
