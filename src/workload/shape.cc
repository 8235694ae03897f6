#include "workload/shape.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "model/keys.h"
#include "model/text.h"
#include "model/topology.h"
#include "workload/annotations.h"

namespace slicepack::workload {
namespace {

constexpr size_t kMaxTopologies = 32;

// Labels that only TPU hosts have, as stored or as real labels.
bool is_tpu_key(std::string_view key) {
  if (key.starts_with('~')) key.remove_prefix(1);
  return key.starts_with("cloud.google.com/gke-tpu-") || key == keys::kSlice ||
         key == keys::kRaySlice || key == keys::kRayTopology;
}

bool needs_tpu_label(const Selector::Term& term) {
  return std::ranges::any_of(term, [](const Requirement& condition) {
    return (condition.op == Operator::kIn || condition.op == Operator::kExists) &&
           is_tpu_key(condition.key);
  });
}

bool selects_tpu_nodes(const Selector& selector) {
  const auto& any = selector.any();
  return needs_tpu_label(selector.all()) ||
         (any && !any->empty() && std::ranges::all_of(*any, needs_tpu_label));
}

std::set<std::string> selected_topologies(std::span<const Selector> selectors) {
  static const std::string kRayKey = stored_key(keys::kRayTopology);
  std::set<std::string> topologies;
  for (const Selector& selector : selectors) {
    const auto gke = selector.allowed_values(keys::kTpuTopology);
    const auto ray = selector.allowed_values(kRayKey);
    if (!gke && !ray) continue;
    for (const std::string& topology : gke ? *gke : *ray) {
      if (!ray || std::ranges::binary_search(*ray, topology)) topologies.insert(topology);
    }
  }
  return topologies;
}

std::string not_a_topology(std::string_view text) {
  return fmt::format("{} is not a TPU topology such as 4x4 or 2x2x4", quote(text));
}

}  // namespace

std::expected<Shape, Mistake> read_shape(const Pod& pod, std::span<const Selector> selectors) {
  Shape shape{.chips = pod.requests.tpus()};
  const auto annotated = pod.annotations.find(keys::kSliceTopology).transform(trim);
  shape.on_tpu = shape.chips > 0 || annotated || std::ranges::all_of(selectors, selects_tpu_nodes);
  if (!shape.on_tpu) return shape;

  std::set<std::string> named = selected_topologies(selectors);
  if (annotated) {
    if (!topology_chips(*annotated)) {
      return mistake_in(keys::kSliceTopology, not_a_topology(*annotated));
    }
    // Not a sub-slice if the pod selects exactly the annotated topology, and that is one host.
    shape.sub_slice =
        named != std::set{std::string(*annotated)} || topology_chips(*annotated) != shape.chips;
    named = {std::string(*annotated)};
  }
  if (named.size() > kMaxTopologies) {
    return mistake(fmt::format("the pod selects {} TPU topologies; the limit is {}", named.size(),
                               kMaxTopologies));
  }
  for (const std::string& topology : named) {
    const auto chips = topology_chips(topology);
    if (chips && (shape.chips == 0 || *chips % shape.chips == 0)) {
      shape.topologies.push_back(topology);
    }
  }
  if (shape.chips == 0 || named.empty() || !shape.topologies.empty()) return shape;
  const std::string& first = *named.begin();
  const auto chips = topology_chips(first);
  if (!chips) return mistake(not_a_topology(first) + "; correct the pod's node selector");
  return mistake(fmt::format(
      "the pod requests {}, which does not divide the {} of topology {}; request all the chips of "
      "one host, or select another topology",
      count_of(shape.chips, "TPU chip"), *chips, first));
}

std::expected<std::optional<int>, Mistake> Shape::hosts() const {
  if (chips == 0 || topologies.empty()) return std::nullopt;
  const int total = topology_chips(topologies.front()).value();
  for (const std::string& other : topologies) {
    if (topology_chips(other) == total) continue;
    return mistake(fmt::format(
        "topologies {} and {} differ in size, so the gang's size is unclear; select one, or set {}",
        topologies.front(), other, kGangSizeKey));
  }
  return static_cast<int>(total / chips);
}

bool Shape::spans_hosts() const {
  return std::ranges::any_of(topologies,
                             [this](const auto& shape) { return topology_chips(shape) > chips; });
}

std::string Shape::text() const {
  return fmt::format("topology {} at {} a pod", fmt::join(topologies, " or "),
                     count_of(chips, "chip"));
}

HostCount host_count(std::string_view topology) {
  const int chips = topology_chips(topology).value_or(0);
  if (chips <= 4) return HostCount::kOne;
  const bool flat = std::ranges::count(topology, 'x') == 1;
  return flat && chips <= 8 ? HostCount::kOneOrTwo : HostCount::kSeveral;
}

}  // namespace slicepack::workload
