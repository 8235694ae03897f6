#include "workload/kinds/kind.h"

#include <limits>

#include "model/text.h"

namespace slicepack::workload {

std::optional<Workload> workload_of(const Pod& pod) {
  // A kind that is built on another comes before it.
  for (const auto kind : {leader_worker_set, kuberay, job_set, kubeflow, job, stateful_set,
                          kueue_group, other_controller}) {
    if (auto workload = kind(pod)) return workload;
  }
  return std::nullopt;
}

std::string workload_id_of(std::string_view kind, std::string_view id) {
  std::string workload_id = std::string(kind).append(":").append(id);
  for (size_t at = 0; (at = workload_id.find('#', at)) != std::string::npos;) {
    workload_id.replace(at, 1, "%23");
  }
  return workload_id;
}

std::string_view tag(const Pod& pod, std::string_view key) {
  const std::string_view label = pod.labels.get(key);
  return label.empty() ? pod.annotations.get(key) : label;
}

std::optional<int> natural(std::string_view text) {
  const auto number = parse_integer(text);
  if (!number || *number < 0 || *number > std::numeric_limits<int>::max()) return std::nullopt;
  return static_cast<int>(*number);
}

std::optional<int> ordinal(std::string_view name) {
  const size_t dash = name.rfind('-');
  return dash == std::string_view::npos ? std::nullopt : natural(name.substr(dash + 1));
}

}  // namespace slicepack::workload
