#include "workload/pin.h"

#include <algorithm>

#include "model/keys.h"
#include "workload/kinds/labels.h"

namespace slicepack::workload {
namespace {

bool is_placed_by_kueue(const Pod& pod) {
  const auto& marks = keys::kueue::kTopologyMarks;
  return pod.labels.get(keys::kueue::kTopologyAware) == "true" ||
         std::ranges::any_of(marks, [&](auto key) { return pod.annotations.contains(key); });
}

bool has_kueue_label(const Labels& labels) {
  for (const auto [key, value] : labels) {
    if (key.starts_with(keys::kueue::kPrefix)) return true;
  }
  return false;
}

// The levels above the host that a Kueue Topology has on GKE.
bool names_a_domain(std::string_view key) {
  return key == keys::kNodePool || key == keys::kDynamicSlice ||
         key.starts_with("cloud.google.com/gce-topology-") ||
         (key.starts_with("cloud.google.com/gke-tpu-") && key.ends_with("-id"));
}

}  // namespace

bool is_marked_by_kueue(const Pod& pod) {
  return has_kueue_label(pod.labels) || has_kueue_label(pod.annotations);
}

Selector::Term pin_of(const Pod& pod, bool owns_hosts) {
  // Outside these cases, a selector for one host or domain may come from the workload's template,
  // and so hold for every member.
  const bool by_domain = is_placed_by_kueue(pod);
  const bool by_host = owns_hosts || by_domain || is_marked_by_kueue(pod);
  if (!by_host) return {};
  const Selector selector = Selector::of(pod);
  Selector::Term pin;
  for (const Requirement& each : selector.all()) {
    if (each.op != Operator::kIn || each.values.size() != 1) continue;
    if (each.key == keys::kHostname || each.key == kNodeNameKey ||
        (by_domain && names_a_domain(each.key))) {
      pin.push_back(each);
    }
  }
  return pin;
}

Selector::Term tie_of(const Pod& pod) {
  Selector::Term tie;
  for (const std::string_view mark :
       {keys::jobset::kExclusive, keys::lws::kExclusive, keys::lws::kSubgroupExclusive}) {
    const std::string_view key = pod.annotations.get(mark);
    if (const auto value = pod.node_selector.find(key)) {
      tie.push_back({.key = std::string(key), .values = {std::string(*value)}});
    }
  }
  return tie;
}

Demand without_pin(Demand demand, const Selector::Term& pin) {
  if (pin.empty()) return demand;
  for (Selector& option : demand.options) {
    Selector::Term rest = option.all();
    std::erase_if(rest, [&](const Requirement& each) { return std::ranges::contains(pin, each); });
    option = Selector(std::move(rest), option.any());
  }
  return demand;
}

}  // namespace slicepack::workload
