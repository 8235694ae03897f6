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
    kCountedDevices,  // Claims or resources that we count, but that only kube-scheduler can
                      // allocate.

    kSchedulingGroup,
    kNodeFeatures,
    kVolumeType,
    kUnboundClaim,
    kNamespaceSelector,
    kNotWatched,
  };

  Cause cause = Cause::kUnknownField;
  std::string text;  // "it has the unknown field spec.example"

  // False if the rule that we do not know gives the same answer on every node.
  [[nodiscard]] bool depends_on_host() const {
    return cause != Cause::kSchedulingGroup && cause != Cause::kCountedDevices;
  }
  // A short fixed word, for metrics.
  [[nodiscard]] std::string_view code() const;

  bool operator==(const Unmodelled&) const = default;
};

}  // namespace slicepack
