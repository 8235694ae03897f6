#pragma once

#include <string>
#include <string_view>

namespace slicepack {

// Why only kube-scheduler can tell which nodes would take a pod.
struct Unmodelled {
  enum class Cause {
    kUnknownField,
    kUnknownOperator,
    kResourceClaims,
    kSchedulingGroup,
    kNodeFeatures,
    kVolumeType,
    kUnboundClaim,
    kNamespaceSelector,
    kNotWatched,
  };

  Cause cause = Cause::kUnknownField;
  std::string text;  // "it has the unknown field spec.example"
  // False if we still know which nodes suit the pod, which can then preempt like any other pod.
  bool depends_on_host = true;

  // A short fixed word, for metrics.
  [[nodiscard]] std::string_view code() const;

  bool operator==(const Unmodelled&) const = default;
};

}  // namespace slicepack
