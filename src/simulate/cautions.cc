#include "simulate/cautions.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <string_view>

#include "model/keys.h"
#include "model/labels.h"
#include "simulate/remarks.h"

namespace slicepack::simulate {
namespace {

constexpr size_t kLongestDnsLabel = 63;

bool is_dns_label(std::string_view name) {
  return name.size() <= kLongestDnsLabel && !name.contains('.') && is_dns_subdomain(name);
}

std::optional<std::string> rejected_name(const Scenario::Origin& origin, const Pod& pod) {
  if (!is_dns_subdomain(origin.name)) {
    return "its name, which may hold only lower-case letters, digits, '-' and '.', and must start "
           "and end with a letter or digit";
  }
  if (!is_dns_label(pod.ref.ns)) {
    return "its namespace, which may hold only lower-case letters, digits and '-', at most 63";
  }
  if (origin.kind == "StatefulSet" && !is_dns_label(origin.name)) {
    return "its name, which for a StatefulSet may hold no '.', and at most 63 characters";
  }
  // A Job's name becomes a label of its pods, and that of a JobSet's Job too.
  if (pod.labels.get("job-name").size() > kLongestDnsLabel) {
    return "a Job's name of over 63 characters";
  }
  // Controllers put the names of a workload's parts, such as replicated jobs, in its pods' names.
  // Their length proves nothing, as real controllers cut them short.
  if (std::ranges::any_of(pod.ref.name,
                          [](char c) { return !is_dns_subdomain(std::string{'a', c, 'a'}); })) {
    return "its pods' names, which may hold only lower-case letters, digits, '-' and '.'";
  }
  return std::nullopt;
}

bool selects_by(const Pod& pod, std::string_view key) {
  const auto names_key = [key](const NodeSelectorTerm& term) {
    return std::ranges::contains(term.expressions, key, &Requirement::key);
  };
  return pod.node_selector.contains(key) ||
         (pod.node_affinity && std::ranges::any_of(*pod.node_affinity, names_key));
}

bool lacks_shape_for_gke(const Pod& pod) {
  return pod.requests.tpus() > 0 &&
         !(selects_by(pod, keys::kTpuAccelerator) && selects_by(pod, keys::kTpuTopology));
}

}  // namespace

std::vector<std::string> cautions(const Scenario& scenario, const Config& config) {
  const std::string other_scheduler = fmt::format(
      "lacks schedulerName: {}, so in a cluster another scheduler would place it, unless an "
      "admission policy sets the name",
      config.scheduler_name);
  const std::string no_shape = fmt::format(
      "GKE's admission refuses a TPU pod without both {} and {} in its nodeSelector or node "
      "affinity, and does not read slicepack's annotations",
      keys::kTpuAccelerator, keys::kTpuTopology);
  Remarks remarks;
  for (size_t i = 0; i < scenario.origins.size(); ++i) {
    const Scenario::Origin& origin = scenario.origins[i];
    const std::string subject = fmt::format("{} {}", origin.kind, origin.name);
    for (const Pod& pod : scenario.arrivals[i]) {
      if (pod.scheduler_name != config.scheduler_name) remarks.add(other_scheduler, subject);
      if (lacks_shape_for_gke(pod)) remarks.add(no_shape, subject);
      if (const auto fault = rejected_name(origin, pod)) {
        remarks.add("Kubernetes would reject " + *fault, subject);
      }
    }
  }
  return remarks.notes();
}

}  // namespace slicepack::simulate
