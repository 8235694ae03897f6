#pragma once

#include <cstdint>
#include <expected>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "model/pod.h"
#include "selector/selector.h"
#include "workload/intent.h"

namespace slicepack::workload {

// What a pod says of the slice that it wants.
struct Shape {
  int64_t chips = 0;  // The pod's own.
  bool on_tpu = false;
  // Valid, sorted, and, if the pod has chips, each a whole multiple of `chips`.
  std::vector<std::string> topologies;
  bool sub_slice = false;

  // The pods that fill each topology; nothing if there is no topology or the pod has no chips, and
  // a mistake if the topologies differ in size.
  [[nodiscard]] std::expected<std::optional<int>, Mistake> hosts() const;
  // Whether some topology has more chips than this pod. Only for a pod with chips.
  [[nodiscard]] bool spans_hosts() const;
  // "topology 4x4 at 4 chips a pod"
  [[nodiscard]] std::string text() const;
};

// `selectors` are the pod's options, each with its bundle.
std::expected<Shape, Mistake> read_shape(const Pod& pod, std::span<const Selector> selectors);

// How many hosts GKE builds the topology from, for pods whose own chips do not tell. 2x4 comes as
// one host or two.
enum class HostCount { kOne, kOneOrTwo, kSeveral };
HostCount host_count(std::string_view topology);

}  // namespace slicepack::workload
